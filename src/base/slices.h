// Loops over long arrays, cut into slices that the pool's threads share.
//
// Where each slice makes an unknown number of results that must follow one another, the loop runs
// twice: first each slice counts its own, and after counts_to_starts() it knows where they go.
#pragma once

#include "base/parallel.h"

// Long enough to outweigh handing it to a thread, and short enough to stay in its cache.
#define SLICE_SIZE 8192
#define ITEMS_AHEAD 32

struct slice {
    size_t number;
    size_t first, end; // Its items.
};

// For a loop that stalls on scattered memory: the item whose load it should start now.
static ALWAYS_INLINE size_t slice_ahead(struct slice slice, size_t at)
{
    return MINIMUM(at + ITEMS_AHEAD, slice.end - 1);
}

static inline size_t count_slices(size_t item_count, size_t slice_size)
{
    return (item_count + slice_size - 1) / slice_size;
}

// From `struct error *step(type *state, struct slice slice)`, gives
// `struct error *step_in_slices(struct pool *pool, size_t item_count, type *state)`.
#define DEFINE_IN_SLICES(step, type, slice_size)                                                   \
    typedef type step##_state;                                                                     \
    struct step##_loop {                                                                           \
        struct parallel_work work;                                                                 \
        step##_state *state;                                                                       \
        size_t item_count;                                                                         \
    };                                                                                             \
    static struct error *step##_piece(struct parallel_work *work, unsigned worker, size_t piece)   \
    {                                                                                              \
        (void)worker;                                                                              \
        struct step##_loop *loop = CONTAINER_OF(work, struct step##_loop, work);                   \
        size_t end = MINIMUM((piece + 1) * (slice_size), loop->item_count);                        \
        return step(loop->state, (struct slice){piece, piece * (slice_size), end});                \
    }                                                                                              \
    static MUST_USE struct error *step##_in_slices(struct pool *pool, size_t item_count,           \
                                                   step##_state *state)                            \
    {                                                                                              \
        struct step##_loop loop = {{step##_piece}, state, item_count};                             \
        return parallel_for(pool, count_slices(item_count, slice_size), &loop.work);               \
    }

// A zero for each slice of the usual size, and one more. NULL without memory.
static inline size_t *new_slice_counts(size_t item_count)
{
    return calloc(count_slices(item_count, SLICE_SIZE) + 1, sizeof(size_t));
}

// Turns each count into the sum of those before it, and returns the sum of all.
static inline size_t counts_to_starts(size_t *counts, size_t count)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        total += counts[i];
        counts[i] = total - counts[i];
    }
    return total;
}
