// meter LOG COMMAND...: runs the command, and writes its seconds, its CPU seconds and its peak
// memory in KiB to the log. GNU time cuts times to hundredths, and some commands take two of those.
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CANNOT_RUN 127
#define KILLED 128

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static _Noreturn void fail(const char *what)
{
    perror(what);
    _exit(CANNOT_RUN);
}

int main(int count, char **words)
{
    FILE *log = count > 2 ? fopen(words[1], "we") : NULL;
    if (!log)
        fail("meter LOG COMMAND...");
    double began = now();
    pid_t child = fork();
    if (!child) {
        execvp(words[2], words + 2);
        fail(words[2]);
    }
    int status = 0;
    struct rusage usage;
    if (child < 0 || wait4(child, &status, 0, &usage) < 0)
        fail(words[2]);
    fprintf(log, "%f %f %ld\n", now() - began,
            seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime), usage.ru_maxrss);
    if (fclose(log))
        fail(words[1]);
    return WIFEXITED(status) ? WEXITSTATUS(status) : KILLED + WTERMSIG(status);
}
