#include "symbols/code_history.h"

struct error *code_history_add(struct code_history *history, struct code_range range)
{
    range.name = arena_text(&history->arena, range.name, strnlen(range.name, MAX_NAME_SIZE));
    TRY_ALLOC(range.name);
    return code_history_add_borrowed(history, range);
}

struct error *code_history_add_borrowed(struct code_history *history, struct code_range range)
{
    TRY_ALLOC(vector_push(&history->ranges, range));
    return range_index_add(&history->index, range.start, range.size, history->ranges.count - 1);
}

void code_history_free(struct code_history *history)
{
    range_index_free(&history->index);
    vector_free(&history->ranges);
    arena_free(&history->arena);
}

static bool fits_better(const struct code_range *range, const struct code_range *best,
                        uint64_t time)
{
    if (range->time == best->time)
        return range->start != best->start ? range->start > best->start : range > best;
    if (best->time > time)
        return range->time < best->time;
    return range->time <= time && range->time > best->time;
}

struct code_range *code_history_find(const struct code_history *history, uint64_t address,
                                     uint64_t time)
{
    struct code_range *best = NULL;
    struct range_search search = range_search_for(&history->index, address);
    for (uint32_t place = 0; range_search_next(&search, &place);) {
        struct code_range *range = &history->ranges.items[place];
        if (!best || fits_better(range, best, time))
            best = range;
    }
    return best;
}

const struct source_place *code_range_place(const struct code_range *range, uint64_t address)
{
    const struct code_line *found = NULL;
    for (size_t i = 0; i < range->line_count; i++) {
        const struct code_line *line = &range->lines[i];
        if (line->offset <= address - range->start && (!found || line->offset >= found->offset))
            found = line;
    }
    return found ? &found->place : NULL;
}
