#include "symbols/range_index.h"

// Blocks are 256 bytes, 4 KiB, 64 KiB and so on.
#define LEVEL_COUNT 14

static unsigned block_shift(unsigned level)
{
    return 8 + 4 * level;
}

static uint64_t block_key(unsigned level, uint64_t address)
{
    return address >> block_shift(level) << 4 | level;
}

static struct error *file_under(struct range_index *index, uint64_t key, struct indexed_range range)
{
    uint32_t *newest = range_blocks_insert(&index->newest, key, NULL);
    TRY_ALLOC(newest && index->ranges.count < UINT32_MAX);
    range.next = *newest;
    TRY_ALLOC(vector_push(&index->ranges, range));
    *newest = index->ranges.count;
    return NULL;
}

struct error *range_index_add(struct range_index *index, uint64_t start, uint64_t size,
                              uint32_t value)
{
    size = MINIMUM(size, UINT64_MAX - start);
    size = MINIMUM(size, UINT64_C(1) << block_shift(LEVEL_COUNT - 1));
    if (!size)
        return NULL;
    unsigned level = 0;
    while (size > UINT64_C(1) << block_shift(level))
        level++;
    index->levels |= 1U << level;
    struct indexed_range range = {start, size, value};
    uint64_t first = block_key(level, start);
    uint64_t last = block_key(level, start + size - 1);
    TRY(file_under(index, first, range));
    return last == first ? NULL : file_under(index, last, range);
}

void range_index_free(struct range_index *index)
{
    vector_free(&index->ranges);
    range_blocks_free(&index->newest);
    index->levels = 0;
}

bool range_search_next(struct range_search *search, uint32_t *ret)
{
    for (;;) {
        while (search->next) {
            const struct indexed_range *range = &search->index->ranges.items[search->next - 1];
            search->next = range->next;
            if (search->address - range->start < range->size) {
                *ret = range->value;
                return true;
            }
        }
        if (!search->levels_left)
            return false;
        unsigned level = (unsigned)__builtin_ctz(search->levels_left);
        search->levels_left &= search->levels_left - 1;
        const uint32_t *newest =
            range_blocks_find(&search->index->newest, block_key(level, search->address));
        search->next = newest ? *newest : 0;
    }
}

bool range_index_find_first(const struct range_index *index, uint64_t address, uint32_t *ret)
{
    struct range_search search = range_search_for(index, address);
    if (!range_search_next(&search, ret))
        return false;
    for (uint32_t value = 0; range_search_next(&search, &value);)
        *ret = MINIMUM(*ret, value);
    return true;
}
