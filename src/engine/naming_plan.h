// Shares the sums of all workers out again, to be named. All regions of the same code go into one
// batch, so that only one worker has to learn its names.
#pragma once

#include "engine/worker/address_sums.h"

// All zeros is empty.
struct naming_plan {
    VECTOR(struct summed_region *) regions;
    VECTOR(struct region_list) batches; // In the order in which to begin them.
};

// Borrows the regions.
MUST_USE struct error *naming_plan_add(struct naming_plan *plan, struct region_list regions);
// Call it once, after adding.
MUST_USE struct error *naming_plan_make_batches(struct naming_plan *plan);
void naming_plan_free(struct naming_plan *plan);
