#include "record/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"

#define STAMPS_PER_SECOND 100

bool output_path_is_stream(const char *path)
{
    // These name a descriptor, even when that leads to a regular file.
    if (strcmp(path, "/dev/stdout") == 0 || strcmp(path, "/dev/stderr") == 0 ||
        starts_with(path, "/dev/fd/") || starts_with(path, "/proc/"))
        return true;
    struct stat status;
    return stat(path, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode));
}

static struct error *set_aside(const char *path)
{
    struct stat status;
    if (lstat(path, &status) < 0)
        return NULL;
    if (S_ISREG(status.st_mode) && !status.st_size)
        return unlink(path) < 0 ? error_system(errno, "%s: cannot replace it", path) : NULL;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return error_new("%s: not a regular file", path);
    SCOPED(buffer_free) struct buffer old = {0};
    buffer_printf(&old, "%s.old", path);
    const char *old_path = buffer_string(&old);
    TRY(buffer_check(&old));
    return rename(path, old_path) < 0
               ? error_system(errno, "%s: cannot rename it to %s", path, old_path)
               : NULL;
}

struct error *output_file_open(const char *path, struct output_file *ret)
{
    *ret = (struct output_file){{-1, path}, output_path_is_stream(path)};
    if (!ret->is_stream)
        TRY(set_aside(path));
    int flags = ret->is_stream ? O_WRONLY | O_NOCTTY | O_APPEND : O_RDWR | O_CREAT | O_EXCL;
    ret->to.fd = open(path, flags | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (ret->to.fd < 0)
        return error_system(errno, "%s: cannot create", path);
    return isatty(ret->to.fd) ? error_usage("%s is a terminal, and a recording is binary", path)
                              : NULL;
}

struct error *output_file_close(struct output_file *file)
{
    int fd = file->to.fd;
    file->to.fd = -1;
    return fd >= 0 && close(fd) < 0 ? error_system(errno, "%s: cannot write", file->to.name) : NULL;
}

// Named as perf names them, by the local time in hundredths of a second. NULL without memory.
static char *stamped_path(const char *path, uint64_t stamp)
{
    time_t seconds = (time_t)(stamp / STAMPS_PER_SECOND);
    struct tm local = {0};
    char date[32] = "";
    strftime(date, sizeof date, "%Y%m%d%H%M%S", localtime_r(&seconds, &local));
    char *stamped = NULL;
    int length = asprintf(&stamped, "%s.%s%02u", path, date, (unsigned)(stamp % STAMPS_PER_SECOND));
    return length < 0 ? NULL : stamped;
}

struct error *file_series_add(struct file_series *series, const char *path, uint64_t most_files)
{
    uint64_t now = clock_now(CLOCK_REALTIME) / (NANOSECONDS_PER_SECOND / STAMPS_PER_SECOND);
    AUTO_FREE char *stamped = NULL;
    do {
        free(stamped);
        series->last_stamp = MAXIMUM(now, series->last_stamp + 1);
        TRY_ALLOC(stamped = stamped_path(path, series->last_stamp));
    } while (access(stamped, F_OK) == 0);
    TRY_ALLOC(vector_reserve(&series->paths, series->paths.count + 1));
    if (rename(path, stamped) < 0)
        return error_system(errno, "%s: cannot rename it to %s", path, stamped);
    series->paths.items[series->paths.count++] = MOVE(stamped);
    if (series->paths.count > MAXIMUM(most_files, 1)) {
        // A collector may well have taken it away already.
        if (most_files)
            unlink(series->paths.items[0]);
        free(series->paths.items[0]);
        vector_drop_front(&series->paths, 1);
    }
    return NULL;
}

void file_series_free(struct file_series *series)
{
    VECTOR_FOR_EACH(path, &series->paths)
        free(*path);
    vector_free(&series->paths);
}
