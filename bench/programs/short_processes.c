// Starts copies of itself, one after another, that end at once.
// Usage: short_processes COUNT
#include <err.h>
#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>

int main(int argc, char **argv)
{
    char *arguments[] = {argv[0], NULL}, *environment[] = {NULL};
    for (long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0; count > 0; count--) {
        pid_t child = 0;
        errno = posix_spawn(&child, argv[0], NULL, NULL, arguments, environment);
        if (errno || waitpid(child, NULL, 0) != child)
            err(1, "%s", argv[0]);
    }
    return 0;
}
