// One worker's samples, summed by their address before they are named.
//
// A long recording samples the same addresses again and again, and a sum costs a fraction of what
// naming a sample and counting it in a profile do. The sums are kept by region: an aligned part of
// a binary, as threads of one name met it in one event. So all processes of a program share them,
// and a region's addresses are later named together, while their symbols are in the cache.
#pragma once

#include "base/containers/arena.h"
#include "base/containers/map.h"
#include "engine/engine.h"

#define REGION_BITS 18
#define MOST_PENDING_ADDRESSES 256
#define RECENT_REGION_BITS 10

struct region_key {
    struct binary *binary; // NULL if nothing is mapped there.
    uint64_t number;       // The offset in the binary, less its lowest REGION_BITS.
    const char *comm;
    uint32_t event, mode;
};

struct address_sum {
    uint64_t offset : REGION_BITS; // In the region.
    uint64_t samples : 64 - REGION_BITS;
    uint64_t weight;
};

struct summed_region {
    struct region_key key;
    struct address_sum *slots; // A hash table, whose free slots have no samples.
    uint32_t capacity, count;
    uint64_t first_time, last_time;
};

// Regions that one worker is to name.
struct region_list {
    struct summed_region *const *items;
    size_t count;
};

static ALWAYS_INLINE bool equal_regions(struct region_key a, struct region_key b)
{
    return a.binary == b.binary && a.number == b.number && a.comm == b.comm && a.event == b.event &&
           a.mode == b.mode;
}

// Its highest bits are the best.
static ALWAYS_INLINE uint64_t spread_region(struct region_key key)
{
    return (key.number + (((uintptr_t)key.binary + (uintptr_t)key.comm + key.event) << 12)) *
           UINT64_C(0x9e3779b97f4a7c15);
}

#define HASH_REGION(key) hash_u64(spread_region(key))
DEFINE_MAP(regions_by_key, struct region_key, struct summed_region *, HASH_REGION, equal_regions)

// All zeros is empty.
struct address_sums {
    VECTOR(struct summed_region *) regions;
    struct arena arena;
    struct regions_by_key by_key;
    struct summed_region *recent[1 << RECENT_REGION_BITS];
    size_t memory; // About.
    // They wait while their slots are fetched.
    struct pending_address {
        struct summed_region *region;
        uint64_t offset, weight;
    } pending[MOST_PENDING_ADDRESSES];
};

// NULL without memory.
struct summed_region *address_sums_find_region(struct address_sums *sums, struct region_key key);

static ALWAYS_INLINE struct summed_region *address_sums_region(struct address_sums *sums,
                                                               struct region_key key)
{
    struct summed_region **recent = &sums->recent[spread_region(key) >> (64 - RECENT_REGION_BITS)];
    if (UNLIKELY(!*recent || !equal_regions((*recent)->key, key)))
        *recent = address_sums_find_region(sums, key);
    return *recent;
}

// Where the search for an offset in the region begins.
static ALWAYS_INLINE uint32_t region_slot(const struct summed_region *region, uint32_t offset)
{
    return (uint32_t)((uint64_t)(offset * UINT32_C(0x9e3779b1)) * region->capacity >> 32);
}

// `offset` is in the binary.
static ALWAYS_INLINE struct pending_address address_to_sum(struct summed_region *region,
                                                           uint64_t offset, uint64_t weight)
{
    uint32_t in_region = offset % (1 << REGION_BITS);
    __builtin_prefetch(&region->slots[region_slot(region, in_region)]);
    return (struct pending_address){region, in_region, weight};
}

// Sums the first so many of `pending`.
MUST_USE struct error *address_sums_add_pending(struct address_sums *sums, size_t count);
// Whether they take so much memory that they should be named now.
bool address_sums_are_full(const struct address_sums *sums);
// Leaves them empty.
void address_sums_free(struct address_sums *sums);
