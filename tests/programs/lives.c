// Works under four names: "first", "renamed" (a thread that renames itself), "forked" (a child) and
// "lives" (that child after exec). Each stage has a function of its own.
#define _GNU_SOURCE
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile unsigned long sink;

#define DEFINE_WORK(name, step)                                                                    \
    __attribute__((noinline)) void name(void)                                                      \
    {                                                                                              \
        for (unsigned long value = 1, turns = 40000000; turns--; sink = value)                     \
            value = value * 6364136223846793005UL + (step);                                        \
    }
DEFINE_WORK(in_first, 1)
DEFINE_WORK(before_rename, 3)
DEFINE_WORK(after_rename, 5)
DEFINE_WORK(in_child, 7)
DEFINE_WORK(after_exec, 9)

static void *run_thread(void *argument)
{
    before_rename();
    prctl(PR_SET_NAME, "renamed");
    after_rename();
    return argument;
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        after_exec();
        return 0;
    }
    prctl(PR_SET_NAME, "first");
    in_first();
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_thread, NULL) != 0)
        return 1;
    pthread_join(thread, NULL);
    if (fork() == 0) {
        prctl(PR_SET_NAME, "forked");
        in_child();
        execl(argv[0], argv[0], "again", NULL);
        _exit(1);
    }
    int status = 0;
    return wait(&status) < 0 || status != 0;
}
