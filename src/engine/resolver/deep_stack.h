// The last deep stack that a worker has named, so that the next can take over its outer frames.
//
// Neighbouring samples of a deep recursion differ in only a few of their thousands of frames. The
// chain and its frames are kept at the far ends of their arrays, so what is shared stays in place.
#pragma once

#include "engine/engine.h"
#include "timeline/address_space.h"

// Fewer entries are as quickly named afresh.
#define LEAST_DEEP_CHAIN 48

// All zeros has none.
struct deep_stack {
    uint64_t *chain; // These two have room for MAX_STACK_DEPTH.
    struct frame *frames;
    size_t entry_count, depth;
    size_t address_count;              // The frames that are not inlined.
    uint64_t number;                   // How many have been kept.
    const struct address_space *space; // Of user space. NULL if there is nothing to share.
};

// The outer end of a chain, as far as the kept one agrees. It holds only return addresses, and
// perhaps a closing marker.
struct shared_end {
    size_t entry_count, address_count, depth;
};

// All zeros if nothing is shared.
struct shared_end deep_stack_match(const struct deep_stack *stack,
                                   const struct address_space *space, struct span chain);

// Puts the `count` inner frames of that chain before the shared ones, and keeps the result.
MUST_USE struct error *deep_stack_replace(struct deep_stack *stack,
                                          const struct address_space *space, struct span chain,
                                          struct shared_end shared, const struct frame *inner,
                                          size_t count);

static inline struct frame *deep_stack_frames(const struct deep_stack *stack)
{
    return stack->frames + MAX_STACK_DEPTH - stack->depth;
}

void deep_stack_free(struct deep_stack *stack);
