#include "harness.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/file.h"

int fuzz_file(struct span contents)
{
    int fd = memfd_create("fuzz", MFD_CLOEXEC);
    FUZZ_REQUIRE(fd >= 0);
    FUZZ_REQUIRE(fuzz_succeeded(file_write_at(fd, "memory", 0, contents)));
    return fd;
}

int fuzz_pipe(struct span contents)
{
    int ends[2];
    FUZZ_REQUIRE(pipe2(ends, O_CLOEXEC) == 0);
    contents.size = MINIMUM(contents.size, MIB);
    if (contents.size > 64 * KIB)
        FUZZ_REQUIRE(fcntl(ends[1], F_SETPIPE_SZ, (int)MIB) >= 0);
    FUZZ_REQUIRE(fuzz_succeeded(file_write(ends[1], "pipe", contents)));
    close(ends[1]);
    return ends[0];
}

struct fuzz_path fuzz_path_of(int fd)
{
    struct fuzz_path path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", fd);
    return path;
}

bool fuzz_succeeded(struct error *error)
{
    if (!error)
        return true;
    FUZZ_REQUIRE(strlen(error->message) > 0);
    error_free(error);
    return false;
}

void fuzz_fail(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
    abort();
}
