#include "output/ctf/trace_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"

#define METADATA_PACKET_MAGIC UINT32_C(0x75D11D57)

static bool has_magic(const char *start, uint32_t magic)
{
    uint32_t swapped = __builtin_bswap32(magic);
    return memcmp(start, &magic, sizeof magic) == 0 || memcmp(start, &swapped, sizeof magic) == 0;
}

static bool belongs_to_trace(int folder, const char *name)
{
    struct stat status;
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(status.st_mode))
        return false;
    if (status.st_size == 0)
        return starts_with(name, "perf_stream_");
    AUTO_CLOSE int fd = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    char start[16] = "";
    if (read(fd, start, sizeof start - 1) < 0)
        return false;
    if (strcmp(name, CTF_METADATA_NAME) == 0)
        return starts_with(start, "/* CTF 1.") || has_magic(start, METADATA_PACKET_MAGIC);
    return has_magic(start, CTF_PACKET_MAGIC);
}

static struct error *check_entries(DIR *folder, const char *path, bool *ret_is_empty)
{
    bool has_metadata = false;
    *ret_is_empty = true;
    errno = 0;
    for (const struct dirent *entry; (entry = readdir(folder)); errno = 0) {
        const char *name = entry->d_name;
        if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
            continue;
        if (!belongs_to_trace(dirfd(folder), name))
            return error_new("%s: not a CTF trace (it holds %s), so it is never replaced", path,
                             name);
        *ret_is_empty = false;
        has_metadata |= strcmp(name, CTF_METADATA_NAME) == 0;
    }
    if (errno)
        return error_system(errno, "%s", path);
    if (!has_metadata && !*ret_is_empty)
        return error_new("%s: not a CTF trace (it has no metadata), so it is never replaced", path);
    return NULL;
}

struct error *ctf_check_folder(const char *path, bool *ret_is_empty)
{
    DIR *folder = opendir(path);
    if (!folder)
        return error_system(errno, "%s", path);
    struct error *error = check_entries(folder, path, ret_is_empty);
    closedir(folder);
    return error;
}
