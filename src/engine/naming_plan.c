#include "engine/naming_plan.h"

#include "base/containers/sort.h"

#define ADDRESSES_IN_A_BATCH 2048

struct error *naming_plan_add(struct naming_plan *plan, struct region_list regions)
{
    for (size_t i = 0; i < regions.count; i++)
        TRY_ALLOC(vector_push(&plan->regions, regions.items[i]));
    return NULL;
}

static bool is_in_kernel(const struct summed_region *region)
{
    return region->key.mode == PERF_RECORD_MISC_KERNEL;
}

static uint64_t rank_of_binary(const struct summed_region *region)
{
    const struct binary *binary = region->key.binary;
    return (uint64_t)is_in_kernel(region) << 32 | (binary ? key_of_binary(binary) : 0);
}

static int compare_code(const struct summed_region *a, const struct summed_region *b)
{
    return COMPARE(rank_of_binary(a), rank_of_binary(b)) ?: COMPARE(a->key.number, b->key.number);
}

// Those with one key are neighbours.
static bool region_before(struct summed_region *const *one, struct summed_region *const *other)
{
    struct region_key a = (*one)->key;
    struct region_key b = (*other)->key;
    return (compare_code(*one, *other) ?: COMPARE((uintptr_t)a.comm, (uintptr_t)b.comm) ?: COMPARE(a.event, b.event)) < 0;
}
DEFINE_SORT(sort_regions, struct summed_region *, region_before)

static bool begins_binary(const struct naming_plan *plan, size_t at)
{
    return !at ||
           rank_of_binary(plan->regions.items[at - 1]) != rank_of_binary(plan->regions.items[at]);
}

static size_t end_of_batch(const struct naming_plan *plan, size_t first)
{
    struct summed_region *const *regions = plan->regions.items;
    size_t end = first + 1;
    for (size_t addresses = regions[first]->count;
         end < plan->regions.count && !begins_binary(plan, end); end++) {
        if (addresses >= ADDRESSES_IN_A_BATCH && compare_code(regions[end - 1], regions[end]))
            break;
        addresses += regions[end]->count;
    }
    return end;
}

enum batch_kind {
    BATCH_LOADS, // The first of a binary, which may have to load its symbols.
    BATCH_IN_KERNEL,
    BATCH_OTHER,
};

static struct error *add_batches(struct naming_plan *plan, enum batch_kind wanted)
{
    for (size_t first = 0, end = 0; first < plan->regions.count; first = end) {
        end = end_of_batch(plan, first);
        enum batch_kind kind = is_in_kernel(plan->regions.items[first]) ? BATCH_IN_KERNEL
                               : begins_binary(plan, first)             ? BATCH_LOADS
                                                                        : BATCH_OTHER;
        if (kind == wanted)
            TRY_ALLOC(vector_push(&plan->batches,
                                  (struct region_list){plan->regions.items + first, end - first}));
    }
    return NULL;
}

// The workers thus load different binaries side by side, and have other work while one loads.
struct error *naming_plan_make_batches(struct naming_plan *plan, bool kernel_is_ready)
{
    TRY_ALLOC(sort_regions(plan->regions.items, plan->regions.count));
    TRY(add_batches(plan, BATCH_LOADS));
    TRY(add_batches(plan, kernel_is_ready ? BATCH_IN_KERNEL : BATCH_OTHER));
    return add_batches(plan, kernel_is_ready ? BATCH_OTHER : BATCH_IN_KERNEL);
}

struct region_list naming_plan_next(struct naming_plan *plan)
{
    size_t next = atomic_fetch_add(&plan->begun, 1);
    return next < plan->batches.count ? plan->batches.items[next] : (struct region_list){0};
}

void naming_plan_free(struct naming_plan *plan)
{
    vector_free(&plan->regions);
    vector_free(&plan->batches);
}
