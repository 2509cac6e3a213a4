// Addresses with their names, as `script` prints them: places, call chains and branches.
#pragma once

#include "engine/engine.h"
#include "output/name_cache.h"

struct frame_style {
    struct name_cache *names; // One that escapes for a terminal.
    uint32_t fields;          // enum script_field
    bool shows_full_paths;
};

// "ADDRESS function+0x1f (binary)", and any source line on a line of its own. No closing newline.
void frame_text(struct buffer *out, const struct frame_style *style, const struct frame *frame);
// An indented line for each frame of the sample's stack.
void stack_text(struct buffer *out, const struct frame_style *style,
                const struct resolved_sample *sample);
// The sample's branch stack, by address or by name as the fields say.
void branches_text(struct buffer *out, const struct frame_style *style,
                   const struct resolved_sample *sample);
