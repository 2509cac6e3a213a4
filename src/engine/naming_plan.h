// Shares the sums of all workers out again, to be named. All regions of the same code go into one
// batch, so that only one worker has to learn its names. A worker keeps to one binary, and joins
// another worker only when no binary is left. So they load different symbols side by side, and
// seldom take the same locks.
#pragma once

#include <stdatomic.h>

#include "engine/worker/address_sums.h"

// The batches of one binary.
struct naming_task {
    atomic_size_t next;
    size_t end;
    size_t urgency; // The number of its addresses, or 0 if it must wait for its names.
};

// All zeros is empty.
struct naming_plan {
    VECTOR(struct summed_region *) regions;
    VECTOR(struct region_list) batches;
    VECTOR(struct naming_task) tasks; // In the order in which to begin them.
    atomic_size_t begun_tasks;
};

// Borrows the regions.
MUST_USE struct error *naming_plan_add(struct naming_plan *plan, struct region_list regions);
// Call it once, after adding. The kernel comes last if its names are still being loaded.
MUST_USE struct error *naming_plan_make_batches(struct naming_plan *plan, bool kernel_is_ready);
// From any thread, each with its own `*task`, which begins as NULL. The list is empty when all have
// been given out.
struct region_list naming_plan_next(struct naming_plan *plan, struct naming_task **task);
void naming_plan_free(struct naming_plan *plan);
