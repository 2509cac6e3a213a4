#include "base/containers/index_set.h"

#include <string.h>

#include "base/pages.h"

#define LEAST_CAPACITY 64

bool index_set_grow(struct index_set *set, size_t wanted)
{
    size_t capacity = MAXIMUM(2 * set->capacity, LEAST_CAPACITY);
    while (INDEX_SET_ROOM(capacity) < wanted)
        capacity *= 2;
    struct index_slot *slots = capacity > INT32_MAX ? NULL : malloc(capacity * sizeof *slots);
    if (!slots)
        return false;
    pages_prefer_huge(slots);
    pages_populate((uint8_t *)slots, capacity * sizeof *slots);
    // Fresh pages from calloc() would each fault twice: when probed, and again when written.
    explicit_bzero(slots, capacity * sizeof *slots);
    for (size_t old = 0; old < set->capacity; old++) {
        size_t at = set->slots[old].tag;
        if (!at)
            continue;
        while (slots[at & (capacity - 1)].tag)
            at++;
        slots[at & (capacity - 1)] = set->slots[old];
    }
    free(set->slots);
    set->slots = slots;
    set->capacity = capacity;
    return true;
}

void index_set_free(struct index_set *set)
{
    free(set->slots);
    *set = (struct index_set){0};
}
