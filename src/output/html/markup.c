#include "output/html/markup.h"

#include "base/text.h"

// U+FFFE and U+FFFF are well-formed UTF-8 that XML forbids.
static bool is_noncharacter(const uint8_t *at, size_t left)
{
    return left >= 3 && at[0] == 0xef && at[1] == 0xbf && at[2] >= 0xbe;
}

void markup_escape(struct buffer *out, struct span printable)
{
    for (size_t i = 0; i < printable.size; i++) {
        const uint8_t *at = printable.bytes + i;
        if (is_noncharacter(at, printable.size - i)) {
            buffer_printf(out, "\\xef\\xbf\\x%x", at[2]);
            i += 2;
        } else if (*at == '<' || *at == '>' || *at == '&') {
            buffer_text(out, *at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;");
        } else {
            buffer_u8(out, *at);
        }
    }
}

void markup_text(struct buffer *out, const char *text)
{
    SCOPED(buffer_free) struct buffer printable = {0};
    text_printable(&printable, text);
    markup_escape(out, buffer_span(&printable));
    out->failed |= printable.failed;
}
