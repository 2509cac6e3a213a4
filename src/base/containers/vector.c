#include "base/containers/vector.h"

#include <string.h>

#include "base/pages.h"

// Between these sizes, to move a vector costs a page fault for each page that is copied. A larger
// one has a mapping of its own, which moves for free. Room that is never used costs nothing.
#define FIRST_DEAR_MOVE (128 * KIB)
#define LAST_DEAR_MOVE (8 * MIB)

// As realloc(), but the pages of the copy are asked for at once.
static uint8_t *move_items(uint8_t *items, size_t old_size, size_t size)
{
    uint8_t *moved = malloc(size);
    if (!moved)
        return NULL;
    pages_prefer_huge(moved);
    pages_populate(moved, old_size);
    memcpy(moved, items, old_size);
    free(items);
    return moved;
}

void *vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    bool is_dear =
        *capacity * item_size >= FIRST_DEAR_MOVE && *capacity * item_size <= LAST_DEAR_MOVE;
    size_t count = MAXIMUM(MAXIMUM(wanted, *capacity * (is_dear ? 4 : 2)), 4);
    size_t size = 0;
    if (__builtin_mul_overflow(count, item_size, &size))
        return NULL;
    void *grown = is_dear ? move_items(items, *capacity * item_size, size) : realloc(items, size);
    if (grown)
        *capacity = count;
    if (!is_dear)
        pages_prefer_huge(grown);
    return grown;
}
