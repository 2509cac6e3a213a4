#include "engine/worker/address_sums.h"

#define FIRST_CAPACITY 8
#define MOST_MEMORY (16 * MIB)

static ALWAYS_INLINE struct address_sum *find_slot(const struct summed_region *region,
                                                   uint32_t offset)
{
    for (uint32_t at = region_slot(region, offset);; at = (at + 1) & (region->capacity - 1)) {
        struct address_sum *slot = &region->slots[at];
        if (LIKELY(slot->offset == offset) || !slot->samples)
            return slot;
    }
}

static bool grow(struct address_sums *sums, struct summed_region *region)
{
    struct summed_region grown = *region;
    grown.capacity = MAXIMUM(2 * region->capacity, FIRST_CAPACITY);
    grown.slots = calloc(grown.capacity, sizeof *grown.slots);
    if (!grown.slots)
        return false;
    for (uint32_t i = 0; i < region->capacity; i++)
        if (region->slots[i].samples)
            *find_slot(&grown, region->slots[i].offset) = region->slots[i];
    sums->memory += (grown.capacity - region->capacity) * sizeof *grown.slots;
    free(region->slots);
    *region = grown;
    return true;
}

struct summed_region *address_sums_find_region(struct address_sums *sums, struct region_key key)
{
    struct summed_region **known = regions_by_key_insert(&sums->by_key, key, NULL);
    if (!known || *known)
        return known ? *known : NULL;
    struct summed_region *region = ARENA_NEW(&sums->arena, struct summed_region, 1);
    if (!region || !vector_reserve(&sums->regions, sums->regions.count + 1) || !grow(sums, region))
        return NULL;
    region->key = key;
    region->first_time = UINT64_MAX;
    sums->memory += sizeof *region + 2 * sizeof *sums->by_key.slots;
    return *known = sums->regions.items[sums->regions.count++] = region;
}

struct error *address_sums_add_pending(struct address_sums *sums, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct pending_address next = sums->pending[i];
        struct address_sum *slot = find_slot(next.region, (uint32_t)next.offset);
        if (LIKELY(slot->samples)) {
            slot->samples++;
            slot->weight += next.weight;
            continue;
        }
        *slot = (struct address_sum){next.offset, 1, next.weight};
        if (++next.region->count > next.region->capacity / 8 * 5)
            TRY_ALLOC(grow(sums, next.region));
    }
    return NULL;
}

bool address_sums_are_full(const struct address_sums *sums)
{
    return sums->memory >= MOST_MEMORY;
}

void address_sums_free(struct address_sums *sums)
{
    VECTOR_FOR_EACH(region, &sums->regions)
        free((*region)->slots);
    arena_free(&sums->arena);
    vector_free(&sums->regions);
    regions_by_key_free(&sums->by_key);
    memset(sums->recent, 0, sizeof sums->recent);
    sums->memory = 0;
}
