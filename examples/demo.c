// The program that `make demo` profiles: about a second of work that is easy to recognize.
#include <stdbool.h>
#include <stdio.h>

#define NOT_INLINED __attribute__((noinline))

NOT_INLINED bool is_prime(unsigned number)
{
    for (unsigned divisor = 2; divisor * divisor <= number; divisor++) {
        if (number % divisor == 0)
            return false;
    }
    return number > 1;
}

NOT_INLINED unsigned count_primes(unsigned limit)
{
    unsigned count = 0;
    for (unsigned number = 0; number < limit; number++)
        count += is_prime(number);
    return count;
}

NOT_INLINED unsigned count_twin_primes(unsigned limit)
{
    unsigned count = 0;
    for (unsigned number = 0; number < limit; number++)
        count += is_prime(number) && is_prime(number + 2);
    return count;
}

NOT_INLINED unsigned longest_collatz_chain(unsigned limit)
{
    unsigned longest = 0;
    for (unsigned start = 1; start < limit; start++) {
        unsigned length = 1;
        for (unsigned long value = start; value != 1; length++)
            value = value % 2 ? 3 * value + 1 : value / 2;
        longest = length > longest ? length : longest;
    }
    return longest;
}

int main(void)
{
    printf("Primes below three million: %u\n", count_primes(3000000));
    printf("Twin primes below two million: %u pairs\n", count_twin_primes(2000000));
    printf("The longest Collatz chain from below a million: %u\n", longest_collatz_chain(1000000));
    return 0;
}
