// Merges the workers' partial profiles into one.
//
// Each table is merged the same way: gather the items of all partials, sort them by content, and
// number the distinct ones. An item's content includes the indexes that it refers to, so the tables
// go in order of dependence: binaries, frames with their functions, nodes (level by level, callers
// first), threads and details, and last the entries, whose weights are summed. Each step leaves a
// renumbering from every partial's indexes to the profile's, which the later steps apply before
// they compare.
//
// The invariant is that a finished table is strictly sorted by content: never by a pointer or by a
// partial's own index. So the profile depends on the samples alone, and not on how they were split.
#pragma once

#include "base/containers/arena.h"
#include "base/parallel.h"
#include "profile/partial.h"

// Fills a profile that has only its events, and empties the partials on the way. Their frames
// number the binaries by their places in the list.
MUST_USE struct error *partials_merge(struct partial_list partials, struct binary_list binaries,
                                      struct pool *pool, struct profile *profile);

// The rest is between merge.c and the files of the large tables.

// What a partial's indexes become in the profile.
struct renumbering {
    uint32_t *frames, *nodes, *threads, *details;
};

struct merger {
    struct partial_list partials;
    struct binary_list binaries;
    const struct profile_request *request;
    struct profile *profile;
    struct arena arena;
    struct renumbering *renumberings; // By partial.
    uint64_t stray_offset;            // As in `struct partial`, or 0 if no stray can be rare.
};

// Those that compare equal are one binary of the profile.
int compare_binaries(const struct binary *a, const struct binary *b);
// Before all else: makes stacks of the partials' runs of strays.
MUST_USE struct error *unfold_strays(struct merger *merger);
// After the frames and the threads: moves the runs to the profile.
MUST_USE struct error *merge_strays(struct merger *merger);
// With their binaries and functions.
MUST_USE struct error *merge_frames(struct merger *merger);
MUST_USE struct error *merge_nodes(struct merger *merger);
MUST_USE struct error *merge_entries(struct merger *merger);
// In place of the entries.
MUST_USE struct error *merge_samples(struct merger *merger);
