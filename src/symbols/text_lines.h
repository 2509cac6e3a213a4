// Pieces shared by the parsers of kallsyms and of perf maps. They cut their text up in place.
#pragma once

#include "base/text.h"

static inline char *skip_blanks(char *text)
{
    while (*text == ' ' || *text == '\t')
        text++;
    return text;
}

// Ends the line at `*at` with a NUL, trims it, and moves on. `*end` must be writable.
static inline char *take_line(char **at, char *end)
{
    char *line = *at;
    char *stop = memchr(line, '\n', (size_t)(end - line));
    *at = stop ? stop + 1 : end;
    stop = stop ? stop : end;
    while (stop > line && (stop[-1] == '\r' || stop[-1] == ' ' || stop[-1] == '\t'))
        stop--;
    *stop = 0;
    // Some editors put a byte order mark first.
    return skip_blanks(line[0] == '\xef' && starts_with(line, "\xef\xbb\xbf") ? line + 3 : line);
}

// Reads a hexadecimal number, with or without "0x", and the blanks that must follow it.
static inline MUST_USE bool take_hex(char **text, uint64_t *ret)
{
    // A branch between digits and letters could not be predicted.
    static const uint8_t values[256] = {
        ['0'] = 1, 2,  3,  4,  5,  6,          7,  8,  9,  10, ['A'] = 11,
        12,        13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16,
    };
    char *start = *text;
    if (start[0] == '0' && (start[1] | 0x20) == 'x')
        start += 2;
    char *at = start;
    uint64_t value = 0;
    for (;; at++) {
        unsigned digit_plus_1 = values[(uint8_t)*at];
        if (!digit_plus_1)
            break;
        if (value >> 60)
            return false;
        value = value << 4 | (digit_plus_1 - 1);
    }
    *ret = value;
    *text = skip_blanks(at);
    return at > start && *text > at;
}
