// The program that `make demo` profiles: a second or two of work that is easy to recognize.
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define NOT_INLINED __attribute__((noinline))
#define NUMBER_COUNT 2000000

static unsigned numbers[NUMBER_COUNT];

static NOT_INLINED bool is_prime(unsigned number)
{
    for (unsigned divisor = 2; divisor * divisor <= number; divisor++) {
        if (number % divisor == 0)
            return false;
    }
    return number > 1;
}

static NOT_INLINED unsigned count_primes(unsigned limit)
{
    unsigned count = 0;
    for (unsigned number = 0; number < limit; number++)
        count += is_prime(number);
    return count;
}

static int compare_numbers(const void *left, const void *right)
{
    unsigned a = *(const unsigned *)left, b = *(const unsigned *)right;
    return (a > b) - (a < b);
}

static NOT_INLINED unsigned find_median(void)
{
    for (unsigned i = 0, value = 1; i < NUMBER_COUNT; i++)
        numbers[i] = value = value * 1664525 + 1013904223;
    qsort(numbers, NUMBER_COUNT, sizeof numbers[0], compare_numbers);
    return numbers[NUMBER_COUNT / 2];
}

int main(void)
{
    printf("%u primes below three million\n", count_primes(3000000));
    printf("%u is the median of two million random numbers\n", find_median());
    return 0;
}
