// The stacks that pass through the heavy rows of a histogram, from which their call trees grow.
#pragma once

#include "view/report/histogram.h"

// The part of an entry's stack that belongs to a row. For the row that was sampled it is the whole.
// For any other it begins at the row's first frame.
struct row_path {
    uint32_t entry, skipped;
};

struct labelled_stack {
    const uint32_t *first, *end;
};

// All zeros is empty. A row's paths are in no particular order.
struct row_paths {
    const struct profile_entry *entries;
    VECTOR(struct labelled_stack) stacks; // By entry.
    VECTOR(struct row_path) paths;
    VECTOR(size_t) path_ends;  // By graph.
    VECTOR(frame_list) labels; // What the stacks point into.
    uint32_t rare_label;
};

struct path_request {
    uint64_t least_total;
    const uint32_t *frame_labels;
    // A wait without callers gets it in their place, so that a graph's branches add up.
    uint32_t no_stack_label;
    // What stands for many that are each too light, or PROFILE_NONE: in a stack, and as a row.
    uint32_t rare_label, rare_frame;
};

// Gives a graph to each row whose total is large enough, and keeps its paths as strings of labels.
// Free `ret` after an error too.
MUST_USE struct error *row_paths_keep(struct histogram *histogram, struct path_request request,
                                      struct row_paths *ret);
void row_paths_free(struct row_paths *paths);
