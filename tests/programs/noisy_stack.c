// Keeps fresh random bytes on its stack, so that copies of the stack do not compress.
#include <stdint.h>
#include <time.h>

#define WORDS 4096

int main(void)
{
    volatile uint64_t noise[WORDS] = {0};
    uint64_t state = 1;
    while (clock() < CLOCKS_PER_SEC / 20) {
        for (unsigned i = 0; i < 100 * WORDS; i++) {
            state ^= state << 13;
            state ^= state >> 7;
            state ^= state << 17;
            noise[i % WORDS] = state;
        }
    }
    return noise[0] == 0;
}
