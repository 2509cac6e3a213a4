// Addresses with their names, as `script` prints them: places, call chains and branches.
#pragma once

#include "engine/engine.h"
#include "output/common/name_cache.h"

#define KNOWN_LINES 4096
#define KNOWN_FUNCTIONS 8192

// One worker's recent lines of call chains, less their addresses, which differ among processes.
// All zeros is an empty cache.
struct line_cache {
    struct known_line {
        uint64_t offset; // 0 if nameless.
        const struct binary *binary;
        const struct symbol *symbol;
        uint32_t fields; // Never 0 in a line that is known.
        uint8_t length;
        uint8_t text[99]; // What is left of 128 bytes.
    } lines[KNOWN_LINES], stray_line;
    // A sampled address seldom comes again, unlike a return address, but its function does.
    struct known_function {
        const struct symbol *symbol;
        uint64_t start;
        uint8_t length;
        uint8_t text[111]; // Up to the digits of the offset.
    } functions[KNOWN_FUNCTIONS];
};

struct frame_style {
    struct name_cache *names; // One that escapes for a terminal.
    uint32_t fields;          // enum script_field
    bool shows_full_paths;
};

// "ADDRESS function+0x1f (binary)", and any source line on a line of its own. No closing newline.
void frame_text(struct buffer *out, const struct frame_style *style, const struct frame *frame);

// Starts the load that stack_text() would wait for.
static inline void stack_text_expect(const struct line_cache *cache, const struct frame *place)
{
    __builtin_prefetch(&cache->functions[HASH_POINTER(place->symbol) % KNOWN_FUNCTIONS]);
}

// An indented line for each frame of the sample's stack, and for each of its strays.
void stack_text(struct buffer *out, const struct frame_style *style, struct line_cache *cache,
                const struct resolved_sample *sample);
// The sample's branch stack, by address or by name as the fields say.
void branches_text(struct buffer *out, const struct frame_style *style,
                   const struct resolved_sample *sample);
