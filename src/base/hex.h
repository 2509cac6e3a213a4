// Hexadecimal digits without a loop, for outputs that have an address on every line.
#pragma once

#include <endian.h>
#include <string.h>

#include "base/compiler.h"

#define MOST_HEX_DIGITS 16

typedef uint8_t eight_bytes __attribute__((vector_size(8)));
typedef uint16_t eight_pairs __attribute__((vector_size(16)));
typedef int8_t sixteen_digits __attribute__((vector_size(16)));

static ALWAYS_INLINE size_t hex_length(uint64_t value)
{
    return MOST_HEX_DIGITS - (size_t)__builtin_clzll(value | 1) / 4;
}

// In lower case, with leading zeros.
static ALWAYS_INLINE void hex_write_all(uint8_t *room, uint64_t value)
{
    eight_pairs pairs = __builtin_convertvector((eight_bytes)htobe64(value), eight_pairs);
    sixteen_digits digits =
        15 & (sixteen_digits)(IS_BIG_ENDIAN ? (pairs >> 4 << 8) | pairs : pairs >> 4 | pairs << 8);
    digits = (digits | '0') + ((digits > 9) & ('a' - '0' - 10));
    memcpy(room, &digits, sizeof digits);
}

// Without those. It overwrites MOST_HEX_DIGITS bytes, however few the value needs.
static ALWAYS_INLINE void hex_write(uint8_t *room, uint64_t value)
{
    hex_write_all(room, value << 4 * (MOST_HEX_DIGITS - hex_length(value)));
}
