#include "base/text.h"

#include "base/hex.h"

#define USUAL_WIDTH MOST_HEX_DIGITS
#define EIGHT_DIGITS 100000000
#define EIGHT_ZEROS UINT64_C(0x3030303030303030)

// Of a value below EIGHT_DIGITS, one in each byte, the leading one lowest. It halves all the parts
// at once, by multiplications that stand for divisions.
static ALWAYS_INLINE uint64_t eight_digits(uint64_t value)
{
    uint64_t fours = value / 10000 | value % 10000 << 32;
    uint64_t hundreds = fours * 10486 >> 20 & UINT64_C(0x0000007f0000007f);
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = twos * 103 >> 10 & UINT64_C(0x000f000f000f000f);
    return tens | (twos - 10 * tens) << 8;
}

static ALWAYS_INLINE void write_digits(uint8_t *room, uint64_t digits)
{
    memcpy(room, &(uint64_t){htole64(digits + EIGHT_ZEROS)}, sizeof digits);
}

// Pads a field by one store of a fixed size: calls of memset() and memcpy() would take longer than
// the digits do. Returns its end, past which there is room for more digits, or NULL.
static ALWAYS_INLINE uint8_t *add_field(struct buffer *out, size_t size, char pad)
{
    uint8_t *room = buffer_reserve(out, size + USUAL_WIDTH);
    if (!room)
        return NULL;
    if (LIKELY(size <= USUAL_WIDTH))
        memset(room, pad, USUAL_WIDTH);
    else
        memset(room, pad, size);
    out->size += size;
    return room + size;
}

void text_unsigned(struct buffer *out, uint64_t value, unsigned width, char pad)
{
    if (UNLIKELY(value >= EIGHT_DIGITS)) {
        text_unsigned(out, value / EIGHT_DIGITS, width - MINIMUM(width, 8), pad);
        uint8_t *end = add_field(out, 8, pad);
        if (end)
            write_digits(end - 8, eight_digits(value % EIGHT_DIGITS));
        return;
    }
    uint64_t digits = eight_digits(value);
    unsigned zeros = (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
    uint8_t *end = add_field(out, MAXIMUM(8 - zeros, width), pad);
    if (end)
        write_digits(end - (8 - zeros), digits >> 8 * zeros);
}

void text_signed(struct buffer *out, int64_t value, unsigned width)
{
    if (value >= 0) {
        text_unsigned(out, (uint64_t)value, width, ' ');
        return;
    }
    unsigned length = 1;
    for (int64_t rest = value; rest; rest /= 10)
        length++;
    buffer_fill(out, ' ', width - MINIMUM(length, width));
    buffer_char(out, '-');
    text_unsigned(out, -(uint64_t)value, 0, ' ');
}

void text_hex(struct buffer *out, uint64_t value, unsigned width, char pad)
{
    uint8_t *end = add_field(out, MAXIMUM(hex_length(value), width), pad);
    if (end)
        hex_write(end - hex_length(value), value);
}

void text_fraction(struct buffer *out, uint64_t time, bool shows_nanoseconds)
{
    uint64_t fraction = time % NANOSECONDS_PER_SECOND;
    if (shows_nanoseconds) {
        text_unsigned(out, fraction, 9, '0');
        return;
    }
    uint8_t *end = add_field(out, 6, '0');
    if (end)
        write_digits(end - 6, eight_digits(fraction / 1000) >> 16);
}

void text_seconds(struct buffer *out, uint64_t time, unsigned width, bool shows_nanoseconds)
{
    text_unsigned(out, time / NANOSECONDS_PER_SECOND, width, ' ');
    buffer_char(out, '.');
    text_fraction(out, time, shows_nanoseconds);
}

size_t utf8_length(const uint8_t *bytes, size_t left)
{
    uint8_t lead = bytes[0];
    if (lead < 0x80)
        return 1;
    size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc2 || lead > 0xf4 || length > left)
        return 0;
    // The second byte's range excludes overlong forms, surrogates and values past U+10FFFF.
    uint8_t lowest = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    uint8_t highest = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    if (bytes[1] < lowest || bytes[1] > highest)
        return 0;
    for (size_t i = 2; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
    }
    return length;
}

static bool is_control(const uint8_t *character)
{
    return character[0] < 0x20 || character[0] == 0x7f ||
           (character[0] == 0xc2 && character[1] < 0xa0);
}

static void put_escaped(struct buffer *out, const char *text, bool keeps_controls)
{
    const uint8_t *plain = (const uint8_t *)text;
    const uint8_t *end = plain + strlen(text);
    for (const uint8_t *at = plain; at < end;) {
        if (LIKELY(*at >= ' ' && *at <= '~')) {
            at++;
            continue;
        }
        size_t length = utf8_length(at, (size_t)(end - at));
        if (LIKELY(length && (keeps_controls || !is_control(at)))) {
            at += length;
            continue;
        }
        buffer_append(out, plain, (size_t)(at - plain));
        buffer_text(out, "\\x");
        text_hex(out, *at, 2, '0');
        plain = ++at;
    }
    buffer_append(out, plain, (size_t)(end - plain));
}

void text_printable(struct buffer *out, const char *text)
{
    put_escaped(out, text, false);
}

void text_utf8(struct buffer *out, const char *text)
{
    put_escaped(out, text, true);
}

void text_json_bytes(struct buffer *out, struct span text)
{
    buffer_char(out, '"');
    size_t plain = 0;
    for (size_t at = 0; at < text.size;) {
        const uint8_t *character = text.bytes + at;
        size_t length = utf8_length(character, text.size - at);
        bool is_quoted = *character == '"' || *character == '\\';
        // Only these two sequences can end a script element or change how it is parsed.
        bool opens_markup =
            *character == '<' && at + 1 < text.size && (character[1] == '/' || character[1] == '!');
        if (LIKELY(length && !is_quoted && !opens_markup && !is_control(character))) {
            at += length;
            continue;
        }
        buffer_append(out, text.bytes + plain, at - plain);
        if (is_quoted) {
            buffer_char(out, '\\');
            buffer_u8(out, *character);
        } else {
            buffer_text(out, length ? "\\u00" : "\\\\x");
            text_hex(out, character[length == 2], 2, '0');
        }
        at += MAXIMUM(length, 1);
        plain = at;
    }
    if (plain < text.size)
        buffer_append(out, text.bytes + plain, text.size - plain);
    buffer_char(out, '"');
}

void text_json(struct buffer *out, const char *text)
{
    text_json_bytes(out, span_of_string(text));
}

bool parse_unsigned(const char *text, uint64_t *ret)
{
    uint64_t value = 0;
    do {
        if (*text < '0' || *text > '9' || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, *text - '0', &value))
            return false;
    } while (*++text);
    *ret = value;
    return true;
}

bool has_word(const char *words, const char *word)
{
    size_t length = strlen(word);
    if (!length || strchr(word, ' '))
        return false;
    for (const char *at = words; at && (at = strstr(at, word)); at += length) {
        if ((at == words || at[-1] == ' ') && (at[length] == ' ' || !at[length]))
            return true;
    }
    return false;
}
