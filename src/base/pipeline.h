// Works on items in parallel, and emits what they make in the order in which they were submitted.
//
//     submitted ... | waiting | running or done | emitted | ... retired
//
// One thread at a time owns the pipeline: it fills the items, and works on them itself whenever it
// would have to wait. The items' own data lives in an array of the owner's, used as a ring.
//
// Memory is bounded at both ends. No item is taken in while the input and output in flight exceed
// `most_bytes`, none starts while the output does, and an item whose output grows large waits for
// its turn and is emitted in parts. The oldest item is exempt, so the pipeline always moves.
#pragma once

#include "base/containers/buffer.h"
#include "base/parallel.h"

// An item's output is held up to about this size, unless it asks for more.
#define PIPELINE_PART_SIZE (2 * MIB)
// The oldest item's is emitted in parts of about this size, so its buffer stays in the cache.
#define PIPELINE_STEP_SIZE (256 * KIB)

struct pipeline_item {
    size_t slot;       // In the owner's array.
    struct buffer out; // Empty when it starts.
    size_t most_held;  // Of that. `run` may raise it.
    struct pipeline *pipeline;
    size_t weight;
    size_t held_size; // Of `out`, when it was last found not to be the item's turn.
    bool is_done;
} __attribute__((aligned(CACHE_LINE)));

struct pipeline_steps {
    // On any thread. No two calls at one time share a `worker`.
    struct error *(*run)(struct pipeline_steps *self, unsigned worker, struct pipeline_item *item);
    // On any thread, one call at a time and in order. It may be NULL.
    struct error *(*emit)(struct pipeline_steps *self, const struct pipeline_item *item);
    // On the owner's thread, in order, some time after the item was emitted. It may be NULL.
    void (*retire)(struct pipeline_steps *self, size_t slot);
};

struct pipeline;

// Borrows the pool and the steps.
MUST_USE struct error *pipeline_create(struct pool *pool, struct pipeline_steps *steps,
                                       size_t slot_count, size_t most_bytes, struct pipeline **ret);
// Abandons the items that have not begun, and waits for the others.
void pipeline_destroy(struct pipeline *pipeline);
DEFINE_OWNED(pipeline, pipeline_destroy)

// From now on at most so many threads work on it, the owner included. At first all may.
// Whichever threads those are, they work as the lowest workers, so only that many need any state.
void pipeline_set_width(struct pipeline *pipeline, unsigned width);

// The slot to fill next. The first error of any step is returned from here or from a later call.
MUST_USE struct error *pipeline_reserve(struct pipeline *pipeline, size_t *ret_slot);
// Submits that slot. `size` is the memory that its input holds until it is emitted.
void pipeline_submit(struct pipeline *pipeline, size_t size);
// Returns when all but the last `most_items` that were submitted are retired.
MUST_USE struct error *pipeline_shorten(struct pipeline *pipeline, size_t most_items);
// Returns when all that was submitted is retired.
MUST_USE struct error *pipeline_drain(struct pipeline *pipeline);

void pipeline_emit_part(struct pipeline_item *item);

// For `run` to call wherever its output may be cut.
static inline void pipeline_may_emit(struct pipeline_item *item)
{
    if (UNLIKELY(item->out.size > item->held_size + PIPELINE_STEP_SIZE))
        pipeline_emit_part(item);
}
