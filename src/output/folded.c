// Folded stacks: a line "thread;outer;inner weight" for each distinct stack, in order of names.
#include "base/text.h"
#include "output/writers.h"
#include "view/flame/graph.h"

#define FLUSH_SIZE (256 * KIB)

// Readers take a number at the end of the last name for a second weight. Gives the space before it.
static const char *space_before_final_number(const char *name)
{
    const char *space = strrchr(name, ' ');
    return space && space[1] && space[1 + strspn(space + 1, "0123456789.")] == 0 ? space : NULL;
}

// NULL without memory.
static const char *escape_name(const char *name, struct buffer *scratch, struct arena *arena)
{
    scratch->size = 0;
    text_printable(scratch, name);
    const char *printable = buffer_string(scratch);
    const char *space = space_before_final_number(printable);
    char *escaped = NULL;
    if (!space && !strchr(printable, ';'))
        escaped = arena_string(arena, printable);
    else if ((escaped = ARENA_NEW(arena, char, 4 * scratch->size + 1))) {
        char *end = escaped;
        for (const char *at = printable; *at; at++) {
            if (*at == ';' || at == space)
                end = stpcpy(end, *at == ';' ? "\\x3b" : "\\x20");
            else
                *end++ = *at;
        }
    }
    return scratch->failed ? NULL : escaped;
}

static struct error *write_lines(const struct flame_graph *graph, const struct span *names,
                                 const struct destination *to)
{
    SCOPED(buffer_free) struct buffer out = {0};
    SCOPED(buffer_free) struct buffer stack = {0};
    // Of `stack` at each depth.
    AUTO_FREE size_t *lengths = calloc(graph->boxes.count, sizeof *lengths);
    TRY_ALLOC(lengths && buffer_reserve(&stack, 1));
    VECTOR_FOR_EACH(box, &graph->boxes) {
        if (!box->depth)
            continue;
        stack.size = lengths[box->depth - 1];
        if (box->depth > 1)
            buffer_char(&stack, ';');
        buffer_append_span(&stack, names[box->function]);
        TRY(buffer_check(&stack));
        lengths[box->depth] = stack.size;
        if (!box->self)
            continue;
        buffer_append_span(&out, buffer_span(&stack));
        buffer_char(&out, ' ');
        text_unsigned(&out, box->self, 0, ' ');
        buffer_char(&out, '\n');
        if (out.size >= FLUSH_SIZE)
            TRY(destination_flush(to, &out));
    }
    return destination_flush(to, &out);
}

struct error *write_folded(const struct conversion *conversion)
{
    SCOPED(flame_graph_free) struct flame_graph graph = {0};
    graph.tree.has_thread_frames = true;
    graph.tree.is_reversed = conversion->reverse;
    TRY(flame_graph_collect(&graph, conversion->inputs, "folded", NULL));

    SCOPED(arena_free) struct arena arena = {0};
    SCOPED(buffer_free) struct buffer scratch = {0};
    struct span *names = ARENA_NEW(&arena, struct span, graph.tree.functions.count + 1);
    TRY_ALLOC(names);
    for (size_t i = 0; i < graph.tree.functions.count; i++) {
        const char *name = escape_name(graph.tree.functions.items[i].name, &scratch, &arena);
        TRY_ALLOC(name);
        names[i] = span_of_string(name);
    }
    return write_lines(&graph, names, &conversion->to);
}
