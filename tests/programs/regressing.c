// Spends 150 ms of CPU time in steady(), and FACTOR times 30 ms in regressed().
#include <time.h>

#ifndef FACTOR
#define FACTOR 1
#endif

static volatile unsigned long sink;

static inline __attribute__((always_inline)) void spin(long milliseconds)
{
    for (clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000); clock() < end;) {
        for (unsigned long value = 1, turns = 200000; turns--; sink = value)
            value = value * 6364136223846793005UL + 1;
    }
}

__attribute__((noinline)) void steady(void)
{
    spin(150);
}

__attribute__((noinline)) void regressed(void)
{
    spin(30L * FACTOR);
}

int main(void)
{
    steady();
    regressed();
    return 0;
}
