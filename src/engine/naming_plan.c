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

// Moves `*at` past the batch that begins there, and returns the number of its addresses.
static size_t pass_batch(const struct naming_plan *plan, size_t *at)
{
    struct summed_region *const *regions = plan->regions.items;
    size_t addresses = 0;
    do
        addresses += regions[(*at)++]->count;
    while (*at < plan->regions.count && !begins_binary(plan, *at) &&
           (addresses < ADDRESSES_IN_A_BATCH || !compare_code(regions[*at - 1], regions[*at])));
    return addresses;
}

#define IS_MORE_URGENT(a, b) ((a)->urgency > (b)->urgency)
DEFINE_SORT(sort_tasks, struct naming_task, IS_MORE_URGENT)

struct error *naming_plan_make_batches(struct naming_plan *plan, bool kernel_is_ready)
{
    struct summed_region **regions = plan->regions.items;
    TRY_ALLOC(sort_regions(regions, plan->regions.count));
    for (size_t first = 0, end = 0; first < plan->regions.count; first = end) {
        if (begins_binary(plan, first))
            TRY_ALLOC(vector_push(&plan->tasks, (struct naming_task){plan->batches.count}));
        size_t addresses = pass_batch(plan, &end);
        TRY_ALLOC(vector_push(&plan->batches, (struct region_list){regions + first, end - first}));
        struct naming_task *task = vector_last(&plan->tasks);
        task->end = plan->batches.count;
        task->urgency += kernel_is_ready || !is_in_kernel(regions[first]) ? addresses : 0;
    }
    TRY_ALLOC(sort_tasks(plan->tasks.items, plan->tasks.count));
    return NULL;
}

// NULL if none has a batch left.
static struct naming_task *choose_task(struct naming_plan *plan)
{
    size_t fresh = atomic_fetch_add(&plan->begun_tasks, 1);
    if (fresh < plan->tasks.count)
        return &plan->tasks.items[fresh];
    VECTOR_FOR_EACH(task, &plan->tasks) {
        if (task->next < task->end)
            return task;
    }
    return NULL;
}

struct region_list naming_plan_next(struct naming_plan *plan, struct naming_task **task)
{
    for (*task = *task ?: choose_task(plan); *task; *task = choose_task(plan)) {
        size_t next = atomic_fetch_add(&(*task)->next, 1);
        if (next < (*task)->end)
            return plan->batches.items[next];
    }
    return (struct region_list){0};
}

void naming_plan_free(struct naming_plan *plan)
{
    vector_free(&plan->regions);
    vector_free(&plan->batches);
    vector_free(&plan->tasks);
}
