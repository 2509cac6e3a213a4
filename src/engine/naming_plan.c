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

// The kernel comes last, since its names are ready last.
static uint64_t rank_of_binary(const struct summed_region *region)
{
    const struct binary *binary = region->key.binary;
    return (uint64_t)is_in_kernel(region) << 32 | (binary ? key_of_binary(binary) : 0);
}

static bool code_before(struct summed_region *const *a, struct summed_region *const *b)
{
    return (COMPARE(rank_of_binary(*a), rank_of_binary(*b))
                ?: COMPARE((*a)->key.number, (*b)->key.number)) < 0;
}
DEFINE_SORT(sort_regions, struct summed_region *, code_before)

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
        if (addresses >= ADDRESSES_IN_A_BATCH && code_before(&regions[end - 1], &regions[end]))
            break;
        addresses += regions[end]->count;
    }
    return end;
}

// Those that load a binary's symbols, or the others.
static struct error *add_batches(struct naming_plan *plan, bool that_load)
{
    for (size_t first = 0, end = 0; first < plan->regions.count; first = end) {
        end = end_of_batch(plan, first);
        if (that_load == (begins_binary(plan, first) && !is_in_kernel(plan->regions.items[first])))
            TRY_ALLOC(vector_push(&plan->batches,
                                  (struct region_list){plan->regions.items + first, end - first}));
    }
    return NULL;
}

// The workers thus load different binaries side by side, and do not wait for the same one.
struct error *naming_plan_make_batches(struct naming_plan *plan)
{
    TRY_ALLOC(sort_regions(plan->regions.items, plan->regions.count));
    TRY(add_batches(plan, true));
    return add_batches(plan, false);
}

void naming_plan_free(struct naming_plan *plan)
{
    vector_free(&plan->regions);
    vector_free(&plan->batches);
}
