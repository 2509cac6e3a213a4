// The one way to read foreign bytes. It solves bounds, alignment and byte order.
//
// Failure is sticky: a read past the end gives zero (or "" or an empty span) and sets `failed`,
// so a whole structure needs one check, after its last field.
#pragma once

#include <string.h>

#include "base/compiler.h"

// Borrowed bytes, with no alignment.
struct span {
    const uint8_t *bytes;
    size_t size;
};

// Without its NUL.
static inline struct span span_of_string(const char *text)
{
    return (struct span){(const uint8_t *)text, strlen(text)};
}

struct cursor {
    const uint8_t *at;
    const uint8_t *end;
    bool swap; // Integers are in the other byte order.
    bool failed;
};

static inline struct cursor cursor_over(struct span span, bool swap)
{
    const uint8_t *start = span.bytes ? span.bytes : (const uint8_t *)"";
    return (struct cursor){start, start + span.size, swap, false};
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

static inline void cursor_fail(struct cursor *cursor)
{
    cursor->at = cursor->end;
    cursor->failed = true;
}

static inline struct span cursor_span(struct cursor *cursor, uint64_t size)
{
    if (UNLIKELY(size > cursor_left(cursor))) {
        cursor_fail(cursor);
        return (struct span){cursor->at, 0};
    }
    cursor->at += size;
    return (struct span){cursor->at - size, size};
}

static inline void cursor_skip(struct cursor *cursor, uint64_t size)
{
    cursor_span(cursor, size);
}

static inline struct span cursor_rest(struct cursor *cursor)
{
    return cursor_span(cursor, cursor_left(cursor));
}

// A cursor over the next `size` bytes, which `cursor` skips.
static inline struct cursor cursor_part(struct cursor *cursor, uint64_t size)
{
    struct span part = cursor_span(cursor, size);
    return (struct cursor){part.bytes, part.bytes + part.size, cursor->swap, cursor->failed};
}

#define DEFINE_CURSOR_READ(bits, swapped)                                                          \
    static ALWAYS_INLINE uint##bits##_t cursor_u##bits(struct cursor *cursor)                      \
    {                                                                                              \
        uint##bits##_t value = 0;                                                                  \
        if (UNLIKELY(sizeof value > cursor_left(cursor))) {                                        \
            cursor_fail(cursor);                                                                   \
            return 0;                                                                              \
        }                                                                                          \
        memcpy(&value, cursor->at, sizeof value);                                                  \
        cursor->at += sizeof value;                                                                \
        return UNLIKELY(cursor->swap) ? (swapped) : value;                                         \
    }
DEFINE_CURSOR_READ(8, value)
DEFINE_CURSOR_READ(16, __builtin_bswap16(value))
DEFINE_CURSOR_READ(32, __builtin_bswap32(value))
DEFINE_CURSOR_READ(64, __builtin_bswap64(value))

// Returns `count` if so many items of `item_size` bytes can still follow. Otherwise fails and
// returns 0. Every count passes through here before it sizes an allocation or a loop.
static inline size_t cursor_count(struct cursor *cursor, uint64_t count, size_t item_size)
{
    uint64_t size = 0;
    if (UNLIKELY(__builtin_mul_overflow(count, item_size, &size) || size > cursor_left(cursor))) {
        cursor_fail(cursor);
        return 0;
    }
    return count;
}

static inline struct span cursor_array(struct cursor *cursor, uint64_t count, size_t item_size)
{
    return cursor_span(cursor, cursor_count(cursor, count, item_size) * item_size);
}

// A NUL-terminated string, borrowed.
static inline const char *cursor_string(struct cursor *cursor)
{
    const uint8_t *nul = memchr(cursor->at, 0, cursor_left(cursor));
    if (UNLIKELY(!nul)) {
        cursor_fail(cursor);
        return "";
    }
    return (const char *)cursor_span(cursor, (size_t)(nul - cursor->at) + 1).bytes;
}

// An unsigned LEB128 number, as in DWARF and protobuf.
static inline uint64_t cursor_varint(struct cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_u8(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return value;
    }
    cursor_fail(cursor);
    return 0;
}

// A signed LEB128 number.
static inline int64_t cursor_signed_varint(struct cursor *cursor)
{
    const uint8_t *start = cursor->at;
    uint64_t value = cursor_varint(cursor);
    size_t bits = 7 * (size_t)(cursor->at - start);
    if (bits && bits < 64 && value >> (bits - 1))
        value |= UINT64_MAX << bits;
    return (int64_t)value;
}

// Element `index` of an array of native u64, or 0 past its end.
static ALWAYS_INLINE uint64_t span_u64(struct span span, size_t index)
{
    uint64_t value = 0;
    if (LIKELY(index < span.size / sizeof value))
        memcpy(&value, span.bytes + index * sizeof value, sizeof value);
    return value;
}
