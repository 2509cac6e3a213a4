// The strays at the outer ends of a partial profile's stacks.
#include "profile/partial_stacks.h"

uint32_t partial_stray_node(struct partial *partial, uint32_t caller, uint64_t address)
{
    struct frame_key key = {
        .offset = address, .binary = PROFILE_NONE, .mode = PERF_RECORD_MISC_USER};
    uint32_t frame = index_frame(partial, &key, frame_key_hash(&key));
    return frame == PROFILE_NONE ? frame : index_node(partial, caller, frame);
}

uint32_t partial_stray_stack(struct partial *partial, size_t depth)
{
    while (UNLIKELY(partial->stray_stacks.count < depth)) {
        uint32_t caller =
            partial->stray_stacks.count ? *vector_last(&partial->stray_stacks) : PROFILE_NONE;
        uint32_t node = partial_stray_node(partial, caller, partial->stray_offset);
        if (node == PROFILE_NONE || !vector_push(&partial->stray_stacks, node))
            return PROFILE_NONE;
    }
    return partial->stray_stacks.items[depth - 1];
}

static bool run_holds(const struct stray_run *run, const struct partial_entry *entry,
                      struct span strays)
{
    return run->event == entry->event && run->thread == entry->thread &&
           run->count == strays.size / WORD &&
           memcmp(run->addresses, strays.bytes, strays.size) == 0;
}

// Gives the run's node.
static uint32_t count_stray_run(struct partial *partial, const struct pending_sample *sample,
                                struct span strays)
{
    const struct partial_entry *entry = &sample->entry;
    uint32_t found =
        index_set_intern(&partial->run_set, &partial->stray_runs, sample->run_hash, other,
                         run_holds(&partial->stray_runs.items[other], entry, strays),
                         (struct stray_run){.event = entry->event, .thread = entry->thread});
    if (found == PROFILE_NONE)
        return found;
    struct stray_run *run = &partial->stray_runs.items[found];
    if (!run->count) {
        run->node = (uint32_t)partial->nodes.count;
        run->addresses = ARENA_NEW(&partial->stray_addresses, uint64_t, strays.size / WORD);
        if (!run->addresses ||
            !vector_push(&partial->nodes, (struct partial_node){PROFILE_NONE, PROFILE_NONE,
                                                                PROFILE_NONE, PROFILE_NONE}))
            return PROFILE_NONE;
        memcpy(run->addresses, strays.bytes, strays.size);
        run->count = (uint16_t)(strays.size / WORD);
    }
    run->weight += entry->weight;
    run->inner_depth = (uint16_t)MAXIMUM(run->inner_depth, sample->depth);
    return run->node;
}

bool partial_look_up_runs(struct partial *partial)
{
    struct pending_sample *end = partial->pending + partial->pending_count;
    if (partial->stray_runs.count) {
        for (const struct pending_sample *sample = partial->pending; sample < end; sample++)
            __builtin_prefetch(index_set_start(&partial->run_set, sample->run_hash));
        for (const struct pending_sample *sample = partial->pending; sample < end; sample++)
            __builtin_prefetch(
                &partial->stray_runs
                     .items[index_set_start(&partial->run_set, sample->run_hash)->index]);
    }
    struct span run = {partial->pending_runs.bytes};
    for (struct pending_sample *sample = partial->pending; sample < end; sample++) {
        run = (struct span){run.bytes + run.size, sample->run_size};
        if (run.size &&
            (sample->entry.stack = count_stray_run(partial, sample, run)) == PROFILE_NONE)
            return false;
    }
    partial->pending_runs.size = 0;
    return true;
}
