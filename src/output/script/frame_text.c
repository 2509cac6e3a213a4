#include "output/script/frame_text.h"

#include "base/hex.h"
#include "base/text.h"
#include "output/common/stream.h"
#include "output/script/fields.h"

#define ADDRESS_WIDTH 16
#define SHORT_LINE 32 // That of an unmapped address fits.

// It needs room for twice the width.
static ALWAYS_INLINE void write_address(uint8_t *room, uint64_t address)
{
    memset(room, ' ', ADDRESS_WIDTH);
    hex_write(room + ADDRESS_WIDTH - hex_length(address), address);
}

// The offset counts from the start of `function`, which differs from the symbol when inlined.
static void put_function(struct buffer *out, const struct frame_style *style,
                         const struct frame *frame, const struct symbol *function)
{
    name_cache_put(style->names, out, frame_function_name(frame));
    if (function && (style->fields & SHOW_SYMOFF)) {
        buffer_text(out, "+0x");
        text_hex(out, frame->offset - function->offset, 0, ' ');
    }
}

static void put_binary(struct buffer *out, const struct frame_style *style,
                       const struct frame *frame)
{
    if (!(style->fields & SHOW_DSO))
        return;
    buffer_text(out, " (");
    name_cache_put(style->names, out, frame_binary_path(frame));
    buffer_char(out, ')');
}

static void put_source(struct buffer *out, const struct frame_style *style,
                       const struct frame *frame)
{
    const char *file = frame->source ? frame->source->file : NULL;
    if (file) {
        buffer_text(out, "\n  ");
        name_cache_put(style->names, out, style->shows_full_paths ? file : basename(file));
        buffer_char(out, ':');
        text_unsigned(out, frame->source->line, 0, ' ');
    } else if (frame->binary) {
        buffer_text(out, "\n  ");
        name_cache_put(style->names, out, frame->binary->short_name);
        buffer_char(out, '[');
        text_hex(out, frame->offset, 0, ' ');
        buffer_char(out, ']');
    }
}

static void put_names(struct buffer *out, const struct frame_style *style,
                      const struct frame *frame, const struct symbol *function)
{
    if (style->fields & SHOW_SYM) {
        buffer_char(out, ' ');
        put_function(out, style, frame, function);
    }
    if (!frame->is_inlined)
        put_binary(out, style, frame);
    if (style->fields & SHOW_SRCLINE)
        put_source(out, style, frame);
    if (frame->is_inlined)
        buffer_text(out, " (inlined)");
}

void frame_text(struct buffer *out, const struct frame_style *style, const struct frame *frame)
{
    text_hex(out, frame->address, ADDRESS_WIDTH, ' ');
    put_names(out, style, frame, frame->symbol);
}

// Appends what follows the address.
static void put_line(struct buffer *out, const struct frame_style *style, const struct frame *frame)
{
    const struct frame *real = frame;
    while (real->is_inlined)
        real++;
    put_names(out, style, frame, real->symbol);
    buffer_char(out, '\n');
}

// The same, and keeps it in `line` if it fits.
static __attribute__((noinline)) void put_new_line(struct buffer *out,
                                                   const struct frame_style *style,
                                                   const struct frame *frame,
                                                   struct known_line *line)
{
    size_t start = out->size;
    put_line(out, style, frame);
    size_t length = out->size - start;
    // The cache's key does not tell source lines apart.
    if (length > sizeof line->text || (style->fields & SHOW_SRCLINE) ||
        !buffer_reserve(out, sizeof line->text))
        return;
    line->offset = frame->symbol ? frame->offset : 0;
    line->binary = frame->binary;
    line->symbol = frame->symbol;
    line->fields = style->fields;
    line->length = (uint8_t)length;
    memcpy(line->text, out->bytes + start, sizeof line->text);
}

static __attribute__((noinline)) void learn_function(struct buffer *out,
                                                     const struct frame_style *style,
                                                     const struct frame *frame,
                                                     struct known_function *known)
{
    size_t start = out->size;
    buffer_char(out, ' ');
    name_cache_put(style->names, out, frame_function_name(frame));
    buffer_text(out, "+0x");
    size_t length = out->size - start;
    if (length > sizeof known->text || out->failed)
        return;
    *known = (struct known_function){frame->symbol, frame->symbol->offset, (uint8_t)length};
    memcpy(known->text, out->bytes + start, length);
}

// As put_line(), for a frame with a name. `out` has room for a known text.
static ALWAYS_INLINE void put_sampled_line(struct buffer *out, const struct frame_style *style,
                                           struct line_cache *cache, const struct frame *frame)
{
    const uint32_t usual = SHOW_SYM | SHOW_SYMOFF;
    if (frame->is_inlined || (style->fields & (usual | SHOW_SRCLINE)) != usual) {
        put_line(out, style, frame);
        return;
    }
    struct known_function *known = &cache->functions[HASH_POINTER(frame->symbol) % KNOWN_FUNCTIONS];
    uint64_t start = known->start;
    if (LIKELY(known->symbol == frame->symbol)) {
        uint8_t *room = out->bytes + out->size;
        out->size += known->length;
        memcpy(room, known->text, SHORT_LINE);
        if (known->length > SHORT_LINE)
            memcpy(room + SHORT_LINE, known->text + SHORT_LINE, sizeof known->text - SHORT_LINE);
    } else {
        learn_function(out, style, frame, known);
        start = frame->symbol->offset;
    }
    text_hex(out, frame->offset - start, 0, ' ');
    put_binary(out, style, frame);
    buffer_char(out, '\n');
}

// Their lines differ only in the address.
static void put_strays(struct buffer *out, const struct frame_style *style,
                       struct line_cache *cache, struct span strays)
{
    struct known_line *known = &cache->stray_line;
    if (known->fields != style->fields) {
        size_t size = out->size;
        put_line(out, style, &(struct frame){0});
        if (out->failed)
            return;
        known->fields = style->fields;
        known->length = (uint8_t)(out->size - size);
        memcpy(known->text, out->bytes + size, known->length);
        out->size = size;
    }
    const size_t length = 1 + ADDRESS_WIDTH + known->length;
    uint8_t text[SHORT_LINE];
    memcpy(text, known->text, sizeof text);
    uint8_t *room = buffer_reserve(out, strays.size / WORD * length + SHORT_LINE);
    if (UNLIKELY(!room))
        return;
    for (size_t i = 0; i < strays.size / WORD; i++, room += length) {
        *room = '\t';
        write_address(room + 1, span_u64(strays, i));
        memcpy(room + 1 + ADDRESS_WIDTH, text, sizeof text);
    }
    out->size = (size_t)(room - out->bytes);
}

void stack_text(struct buffer *out, const struct frame_style *style, struct line_cache *cache,
                const struct resolved_sample *sample)
{
    const uint32_t fields = style->fields;
    const struct frame *end = sample->stack + sample->depth;
    for (const struct frame *frame = sample->stack; frame < end; frame++) {
        uint8_t *room = buffer_reserve(out, 1 + 2 * ADDRESS_WIDTH + sizeof cache->functions->text);
        if (UNLIKELY(!room))
            return;
        size_t size = out->size + 1 + ADDRESS_WIDTH;
        const struct frame known = *frame;
        *room++ = '\t';
        write_address(room, known.address);
        room += ADDRESS_WIDTH;
        if (known.symbol && !known.is_return) {
            out->size = size;
            put_sampled_line(out, style, cache, frame);
            continue;
        }
        uint64_t offset = known.symbol ? known.offset : 0;
        uint64_t key = offset ^ (uintptr_t)known.symbol ^ (uintptr_t)known.binary << 16;
        struct known_line *line = &cache->lines[hash_u64(key) % KNOWN_LINES];
        if (line->offset != offset || line->binary != known.binary ||
            line->symbol != known.symbol || line->fields != fields) {
            out->size = size;
            put_new_line(out, style, frame, line);
            continue;
        }
        size_t length = line->length;
        memcpy(room, line->text, SHORT_LINE);
        if (length > SHORT_LINE)
            memcpy(room + SHORT_LINE, line->text + SHORT_LINE, sizeof line->text - SHORT_LINE);
        out->size = size + length;
    }
    if (sample->strays.size)
        put_strays(out, style, cache, sample->strays);
}

static void put_branch_end(struct buffer *out, const struct frame_style *style,
                           const struct resolved_sample *sample, uint64_t address)
{
    struct frame frame = {.address = address};
    if (style->fields & (SHOW_BRSTACKSYM | SHOW_DSO))
        frame = resolve_address(sample, address);
    if (style->fields & SHOW_BRSTACK) {
        buffer_text(out, "0x");
        text_hex(out, address, 0, ' ');
    } else {
        put_function(out, &(struct frame_style){style->names, SHOW_SYMOFF}, &frame, frame.symbol);
    }
    put_binary(out, style, &frame);
    buffer_char(out, '/');
}

// The bits are those of struct perf_branch_entry.
static void put_branch_flags(struct buffer *out, uint64_t flags)
{
    static const char *const types[] = {"",         "COND", "UNCOND",  "IND",    "CALL",
                                        "IND_CALL", "RET",  "SYSCALL", "SYSRET", "COND_CALL",
                                        "COND_RET", "ERET", "IRQ",     "SERROR", "NO_TX"};
    static const char *const extended_types[16] = {
        "FAULT_ALGN", "FAULT_DATA", "FAULT_INST", "ARCH_1", "ARCH_2", "ARCH_3", "ARCH_4", "ARCH_5"};
    static const char *const speculations[] = {"-", "SPEC_WRONG_PATH", "NON_SPEC_CORRECT_PATH",
                                               "SPEC_CORRECT_PATH"};
    buffer_text(out, flags & 1 ? "M/" : flags & 2 ? "P/" : "-/");
    buffer_text(out, flags & 4 ? "X/" : "-/");
    buffer_text(out, flags & 8 ? "A/" : "-/");
    text_unsigned(out, flags >> 4 & UINT16_MAX, 0, ' ');
    buffer_char(out, '/');
    size_t type = flags >> 20 & 15;
    const char *name = type < COUNT_OF(types) ? types[type] : extended_types[flags >> 26 & 15];
    buffer_text(out, name ? name : "");
    buffer_char(out, '/');
    buffer_text(out, speculations[flags >> 24 & 3]);
    buffer_char(out, ' ');
}

void branches_text(struct buffer *out, const struct frame_style *style,
                   const struct resolved_sample *sample)
{
    for (size_t i = 0; i < sample_branch_count(&sample->sample); i++) {
        struct branch branch = sample_branch(&sample->sample, i);
        if (style->fields & SHOW_BRSTACK)
            buffer_char(out, ' ');
        put_branch_end(out, style, sample, branch.from);
        put_branch_end(out, style, sample, branch.to);
        put_branch_flags(out, branch.flags);
    }
}
