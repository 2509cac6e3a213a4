#include "engine/resolver/stretches.h"

#include "base/containers/search.h"

#define STRETCH_PAGE_SIZE (32 * KIB)
// More than the functions that a long profile meets. Those of retired binaries go with the rest.
#define MOST_STRETCHES 65536

static size_t count_ended_by(const symbol_stretch_list *list, uint64_t offset)
{
    return PARTITION_POINT(0, list->count, i, list->items[i].range.end <= offset);
}

const struct symbol_stretch *stretches_find(const struct stretches *stretches, uint32_t binary_key,
                                            uint64_t offset)
{
    const symbol_stretch_list *list = stretch_pages_find(
        &stretches->pages, (struct stretch_page){offset / STRETCH_PAGE_SIZE, binary_key});
    if (!list)
        return NULL;
    size_t at = count_ended_by(list, offset);
    return at < list->count && list->items[at].range.start <= offset ? &list->items[at] : NULL;
}

void stretches_add(struct stretches *stretches, uint32_t binary_key, uint64_t offset,
                   struct symbol_stretch stretch)
{
    if (stretches->count >= MOST_STRETCHES)
        stretches_free(stretches);
    symbol_stretch_list *list = stretch_pages_insert(
        &stretches->pages, (struct stretch_page){offset / STRETCH_PAGE_SIZE, binary_key}, NULL);
    if (!list || !vector_reserve(list, list->count + 1))
        return;
    size_t at = count_ended_by(list, offset);
    struct symbol_stretch *place = &list->items[at];
    if (at > 0)
        stretch.range.start = MAXIMUM(stretch.range.start, place[-1].range.end);
    if (at < list->count)
        stretch.range.end = MINIMUM(stretch.range.end, place->range.start);
    memmove(place + 1, place, (list->count++ - at) * sizeof *place);
    *place = stretch;
    stretches->count++;
}

void stretches_free(struct stretches *stretches)
{
    MAP_FOR_EACH(slot, &stretches->pages)
        vector_free(&slot->value);
    stretch_pages_free(&stretches->pages);
    stretches->count = 0;
}
