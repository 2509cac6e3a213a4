// The interning of a partial profile's frames, nodes and strays, for the files that fill one.
#pragma once

#include "profile/partial.h"

_Static_assert(INDEX_SET_NO_MEMORY == PROFILE_NONE, "one is passed on as the other");

static ALWAYS_INLINE uint32_t index_frame(struct partial *partial, const struct frame_key *key,
                                          uint32_t hash)
{
    return index_set_intern(&partial->frame_set, &partial->frames, hash, other,
                            frame_keys_equal(&partial->frames.items[other].key, key),
                            (struct partial_frame){*key, PROFILE_NONE, PROFILE_NONE});
}

static ALWAYS_INLINE uint64_t node_hash(uint32_t caller, uint32_t frame)
{
    return hash_u64(pack_halves(caller, frame));
}

static ALWAYS_INLINE uint32_t index_node(struct partial *partial, uint32_t caller, uint32_t frame)
{
    const struct partial_node *nodes = partial->nodes.items;
    uint32_t *of_frame = &partial->frames.items[frame].first_node;
    uint32_t *of_caller =
        caller == PROFILE_NONE ? of_frame : &partial->nodes.items[caller].first_callee;
    uint32_t found = (uint32_t)partial->nodes.count;
    if (*of_frame == PROFILE_NONE || *of_caller == PROFILE_NONE) {
        *of_frame = MINIMUM(*of_frame, found);
        *of_caller = MINIMUM(*of_caller, found);
    } else if (nodes[*of_frame].caller == caller) {
        return *of_frame;
    } else if (caller != PROFILE_NONE && nodes[*of_caller].frame == frame) {
        return *of_caller;
    } else {
        found = index_set_find_or_add(&partial->node_set, node_hash(caller, frame), found, other,
                                      nodes[other].caller == caller && nodes[other].frame == frame);
    }
    return index_set_keep(&partial->nodes, found,
                          (struct partial_node){caller, frame, PROFILE_NONE, PROFILE_NONE});
}

// Between the lookups of the pending frames and of their stacks.
void partial_expect_stacks(struct partial *partial);

// These give a node, or PROFILE_NONE without memory: for so many frames that stand for strays, at
// least 1, and for a stray with a frame of its own.
uint32_t partial_stray_stack(struct partial *partial, size_t depth);
uint32_t partial_stray_node(struct partial *partial, uint32_t caller, uint64_t address);

// Gives the node of its run to each pending sample that has one. False without memory.
MUST_USE bool partial_look_up_runs(struct partial *partial);
