#include "terminal/writing.h"

#include "base/text.h"
#include "output/text/style.h"
#include "view/names.h"

enum look look_of_percent(double percent)
{
    enum colour colour = colour_of_percent(percent);
    return colour == COLOUR_RED ? LOOK_RED : colour == COLOUR_GREEN ? LOOK_GREEN : LOOK_PLAIN;
}

enum look look_of_verdict(enum verdict verdict)
{
    return verdict == VERDICT_GREW ? LOOK_RED : verdict == VERDICT_SHRANK ? LOOK_GREEN : LOOK_DIM;
}

void write_percent(struct area *area, double percent, int width)
{
    SCOPED(buffer_free) struct buffer text = {0};
    text_percent(&text, percent, (unsigned)width);
    area_write(area, look_of_percent(percent), buffer_string(&text));
}

void write_name(struct area *area, enum look look, const char *name)
{
    SCOPED(buffer_free) struct buffer fitted = {0};
    text_shortened_name(&fitted, span_of_string(name), (size_t)area->width);
    area_write(area, look, buffer_string(&fitted));
}

void write_place(struct area *area, const struct explored_place *place)
{
    if (place->frame == PROFILE_NONE)
        return;
    uint32_t function = place->profile->frames.items[place->frame].function;
    const char *name = profile_function_name(place->profile, function);
    const char *binary = function_binary_name(place->profile, function);
    SCOPED(buffer_free) struct buffer text = {0};
    text_printable(&text, name ?: "Code with no name");
    if (binary && place->kind != FLAME_WAIT) {
        buffer_text(&text, place->profile->functions.items[function].is_inlined ? ", inlined in "
                                                                                : " in ");
        text_printable(&text, binary);
    }
    area_write_shortened(area, LOOK_DIM, buffer_string(&text));
}

// The bytes of the first line. Counting them as columns errs on the safe side.
static size_t fitting_length(const char *text, size_t width)
{
    size_t length = strcspn(text, "\n");
    if (length <= width)
        return length;
    const char *space = memrchr(text, ' ', width + 1);
    length = space && (size_t)(space - text) > width / 2 ? (size_t)(space - text) : width;
    while (length > 1 && (text[length] & 0xc0) == 0x80)
        length--;
    return length;
}

void wrap_lines(const char *text, int width, struct buffer *out)
{
    while (*text) {
        size_t length = fitting_length(text, (size_t)MAXIMUM(width, 1));
        buffer_append(out, text, length);
        buffer_char(out, '\0');
        text += length + (text[length] == '\n' || text[length] == ' ');
    }
}

void write_warnings(struct area *area, const char *warnings, int most_lines, const char *if_cut)
{
    SCOPED(buffer_free) struct buffer lines = {0};
    wrap_lines(warnings, area->width, &lines);
    const char *text = buffer_string(&lines);
    const char *end = text + (lines.failed ? 0 : lines.size);
    while (text < end && most_lines--) {
        struct area line = area_take_top(area, 1);
        const char *next = text + strlen(text) + 1;
        struct area note =
            area_take_right(&line, !most_lines && next < end ? canvas_columns(if_cut) : 0);
        area_write(&note, LOOK_WARNING, if_cut);
        area_write_shortened(&line, LOOK_WARNING, text);
        text = next;
    }
}
