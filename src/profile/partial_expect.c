// Starts the loads that the lookup of the pending stacks would wait for.
//
// Each node of a stack is found from its caller's, so one stack's misses cannot overlap. Those of
// different stacks can. So this walks all of them side by side, a level at a time. It only guesses:
// it trusts a hash's tag, and takes the frames that a stack shares to be those of the last one that
// was looked up.
#include "profile/partial_stacks.h"

#define FEWEST_HASHED_NODES 65536

struct stack_walk {
    const struct pending_frame *frame, *end; // Those that are left.
    uint32_t node;
};

static size_t begin_walks(const struct partial *partial, struct stack_walk *walks)
{
    size_t count = 0;
    const struct pending_frame *frame = partial->pending_frames.items;
    for (size_t i = 0; i < partial->pending_count; i++) {
        const struct pending_sample *sample = &partial->pending[i];
        const struct pending_frame *end = frame + (sample->depth - sample->shared_depth);
        if (frame < end && !sample->shared_depth)
            walks[count++] = (struct stack_walk){frame, end, sample->entry.stack};
        else if (frame < end && sample->shared_depth <= partial->last_nodes.count)
            walks[count++] = (struct stack_walk){
                frame, end, partial->last_nodes.items[sample->shared_depth - 1]};
        frame = end + sample->has_own_place;
    }
    return count;
}

// Moves on to the likely node of the next frame. False if there is none.
static ALWAYS_INLINE bool take_step(const struct partial *partial, struct stack_walk *walk)
{
    uint32_t frame = walk->frame++->index;
    uint32_t caller = walk->node;
    walk->node = index_set_guess(&partial->node_set, node_hash(caller, frame));
    if (walk->node == PROFILE_NONE)
        walk->node = caller == PROFILE_NONE ? partial->frames.items[frame].first_node
                                            : partial->nodes.items[caller].first_callee;
    return walk->node != PROFILE_NONE;
}

// A caller's first callee may well be of another frame.
static ALWAYS_INLINE bool is_astray(const struct partial *partial, const struct stack_walk *walk)
{
    return partial->nodes.items[walk->node].frame != walk->frame[-1].index;
}

// Stacks that come again and again are in the cache, and so is a small set.
static bool is_worth_a_walk(struct partial *partial)
{
    size_t added = partial->node_set.count - partial->last_hashed_nodes;
    partial->last_hashed_nodes = partial->node_set.count;
    return added > MOST_PENDING / 2 && partial->node_set.count >= FEWEST_HASHED_NODES;
}

void partial_expect_stacks(struct partial *partial)
{
    if (!is_worth_a_walk(partial))
        return;
    struct stack_walk walks[MOST_PENDING];
    size_t count = begin_walks(partial, walks);
    for (bool has_stepped = false; count > 1; has_stepped = true) {
        for (size_t i = 0; i < count; i++)
            __builtin_prefetch(index_set_start(&partial->node_set,
                                               node_hash(walks[i].node, walks[i].frame->index)));
        size_t kept = 0;
        for (size_t i = 0; i < count; i++) {
            struct stack_walk walk = walks[i];
            if ((has_stepped && is_astray(partial, &walk)) || !take_step(partial, &walk))
                continue;
            __builtin_prefetch(&partial->nodes.items[walk.node]);
            walks[kept] = walk;
            kept += walk.frame < walk.end;
        }
        count = kept;
    }
}
