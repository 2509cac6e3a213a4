// Two processes pass a byte back and forth: nothing but context switches.
// Usage: ping_pong ROUNDS
#include <err.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    int ping[2], pong[2];
    if (pipe(ping) != 0 || pipe(pong) != 0)
        err(1, "pipe");
    pid_t child = fork();
    if (child < 0)
        err(1, "fork");
    for (char ball = 0; rounds > 0; rounds--) {
        if (child && (write(ping[1], &ball, 1) != 1 || read(pong[0], &ball, 1) != 1))
            err(1, "ping");
        if (!child && (read(ping[0], &ball, 1) != 1 || write(pong[1], &ball, 1) != 1))
            err(1, "pong");
    }
    wait(NULL);
    return 0;
}
