// Numbers as text without printf, and foreign names made safe for a terminal or for JSON.
#pragma once

#include "base/containers/buffer.h"

// Right-aligned in `width` columns, padded with `pad`. A width of 0 takes what the digits need.
void text_unsigned(struct buffer *out, uint64_t value, unsigned width, char pad);
void text_signed(struct buffer *out, int64_t value, unsigned width);
// Lower case, no prefix.
void text_hex(struct buffer *out, uint64_t value, unsigned width, char pad);
// Nanoseconds as seconds, whose whole part takes `width`, with six decimals or all nine.
void text_seconds(struct buffer *out, uint64_t time, unsigned width, bool shows_nanoseconds);
// Those decimals alone.
void text_fraction(struct buffer *out, uint64_t time, bool shows_nanoseconds);

// The length of the well-formed UTF-8 character at `bytes`, or 0. `left` is at least 1.
size_t utf8_length(const uint8_t *bytes, size_t left);

// Control characters (C0, DEL and C1) and bytes that are not UTF-8 become `\xNN`.
void text_printable(struct buffer *out, const char *text);
// Only bytes that are not UTF-8 become `\xNN`.
void text_utf8(struct buffer *out, const char *text);
// A quoted JSON string that is also safe inside an HTML script element. JSON cannot carry bytes
// that are not UTF-8, so each becomes the four characters `\xNN`.
void text_json(struct buffer *out, const char *text);
void text_json_bytes(struct buffer *out, struct span text);

// The whole of `text` as a decimal number. False for anything else, or on overflow.
MUST_USE bool parse_unsigned(const char *text, uint64_t *ret);

// Whether a list, which is separated by spaces or NULL, has the word.
bool has_word(const char *words, const char *word);

static inline bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    return length >= strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0;
}

// As strcmp(), with NULL before any text.
static inline int compare_optional_strings(const char *a, const char *b)
{
    return a == b ? 0 : a && b ? strcmp(a, b) : a ? 1 : -1;
}
