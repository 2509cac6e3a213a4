// Spends three quarters of its CPU time in heavy() and one quarter in light().
// Usage: split [MILLISECONDS]
#include <stdlib.h>
#include <time.h>

static volatile unsigned long sink, quarter = 250000;

static inline __attribute__((always_inline)) void spin(unsigned long turns)
{
    for (unsigned long value = 1; turns--; sink = value)
        value = value * 6364136223846793005UL + 1;
}

// The volatile local makes the compiler give these leaves a frame.
__attribute__((noinline)) void heavy(void)
{
    volatile unsigned long turns = 3 * quarter;
    spin(turns);
}

__attribute__((noinline)) void light(void)
{
    volatile unsigned long turns = quarter;
    spin(turns);
}

__attribute__((noinline)) void work(void)
{
    heavy();
    light();
    quarter = 217000 + (quarter * 5 + 1) % 65536; // Or it could keep step with the sampling.
}

int main(int argc, char **argv)
{
    long milliseconds = argc > 1 ? strtol(argv[1], NULL, 10) : 300;
    while (clock() < milliseconds * (CLOCKS_PER_SEC / 1000))
        work();
    return 0;
}
