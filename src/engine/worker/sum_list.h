// The sums of several workers for the same code, as one list in the order of their addresses. So an
// address is named once, and a function's addresses come together.
#pragma once

#include "base/containers/radix_sort.h"
#include "engine/worker/address_sums.h"

// All zeros is empty.
struct sum_list {
    VECTOR(struct address_sum) sums;
    uint64_t first_time, last_time;
    VECTOR(struct address_sum) unsorted;
    keyed_list order;
};

// Takes the first of the regions and those after it that have its key, in place of what it held.
MUST_USE struct error *sum_list_take(struct sum_list *list, struct region_list *regions);
void sum_list_free(struct sum_list *list);
