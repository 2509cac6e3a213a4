#include "base/text.h"

#include "base/hex.h"

#define USUAL_WIDTH MOST_HEX_DIGITS
#define DIGIT_PAIRS(tens)                                                                          \
    tens "0" tens "1" tens "2" tens "3" tens "4" tens "5" tens "6" tens "7" tens "8" tens "9"

// Writes backwards from `end`, and returns the first digit.
static char *decimal_digits(char *end, uint64_t value)
{
    static const char pairs[] =
        DIGIT_PAIRS("0") DIGIT_PAIRS("1") DIGIT_PAIRS("2") DIGIT_PAIRS("3") DIGIT_PAIRS("4")
            DIGIT_PAIRS("5") DIGIT_PAIRS("6") DIGIT_PAIRS("7") DIGIT_PAIRS("8") DIGIT_PAIRS("9");
    for (; value >= 100; value /= 100)
        memcpy(end -= 2, &pairs[value % 100 * 2], 2);
    *--end = pairs[value * 2 + 1];
    if (value >= 10)
        *--end = pairs[value * 2];
    return end;
}

static size_t decimal_length(uint64_t value)
{
    size_t length = 1;
    for (; value >= 10000; value /= 10000)
        length += 4;
    return length + (value >= 10) + (value >= 100) + (value >= 1000);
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
    uint8_t *end = add_field(out, MAXIMUM(decimal_length(value), width), pad);
    if (end)
        decimal_digits((char *)end, value);
}

void text_signed(struct buffer *out, int64_t value, unsigned width)
{
    if (value >= 0) {
        text_unsigned(out, (uint64_t)value, width, ' ');
        return;
    }
    uint8_t *end = add_field(out, MAXIMUM(decimal_length(-(uint64_t)value) + 1, width), ' ');
    if (end)
        decimal_digits((char *)end, -(uint64_t)value)[-1] = '-';
}

void text_hex(struct buffer *out, uint64_t value, unsigned width, char pad)
{
    uint8_t *end = add_field(out, MAXIMUM(hex_length(value), width), pad);
    if (end)
        hex_write(end - hex_length(value), value);
}

void text_seconds(struct buffer *out, uint64_t time, unsigned width, bool shows_nanoseconds)
{
    uint64_t fraction = time % NANOSECONDS_PER_SECOND;
    text_unsigned(out, time / NANOSECONDS_PER_SECOND, width, ' ');
    buffer_char(out, '.');
    if (shows_nanoseconds)
        text_unsigned(out, fraction, 9, '0');
    else
        text_unsigned(out, fraction / 1000, 6, '0');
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
    text_json_bytes(out, (struct span){(const uint8_t *)text, strlen(text)});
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
