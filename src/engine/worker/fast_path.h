// A loop that deals with most samples from four words of each, and leaves the rest to the usual
// way. Under a filter on functions it counts those that the bitmap is already known to drop.
// Otherwise it adds them to the worker's sums (engine/worker/address_sums.h).
//
// For a sink that wants stacks, it sums only the samples with a lone frame: the walk along the
// frame pointers found no caller, so the stack is the place. In code without those, that is a
// third.
#pragma once

#include "engine/worker/state.h"

// Few, so that what the bitmap learns from one lot serves the next.
#define FAST_PATH_LOT 256
_Static_assert(FAST_PATH_LOT <= MOST_PENDING_ADDRESSES, "a lot is summed at its end");

// The size of such a sample's record, for the first event that can have one. Otherwise 0.
size_t size_with_lone_frame(const struct header *header);

// Takes at most a lot, and copies the entries that are left into `kept`.
MUST_USE struct error *fast_path_take(struct worker *worker, const struct entry *entries,
                                      size_t count, struct entry *kept, size_t *ret_kept_count);
