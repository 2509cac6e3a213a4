// The rows of a profile's rare strays.
//
// As in perf, each address in a stack has a row for each thread, so there can be millions. A rare
// stray has no weight of its own and no graph, and its row is only a total, a thread and the
// address. That takes a fraction of the memory and the time of a frame and a row in a histogram.
#pragma once

#include "base/containers/radix_sort.h"
#include "view/report/ranking.h"

struct stray_row {
    uint64_t address;
    uint32_t thread; // One member of its class.
} __attribute__((packed));

// Those of one event. All zeros is empty.
struct stray_rows {
    VECTOR(struct stray_row) rows; // By their threads' ranks, and then by address.
    keyed_list order;              // By stray_order_key().
};

struct stray_row_request {
    const struct profile *profile;
    const struct ranking *threads; // Those of one rank share their rows.
    bool orders_by_paths;
    bool outermost_first; // The direction of those.
};

// `ret` has an empty item for each event. Free them after an error too.
MUST_USE struct error *stray_rows_sum(const struct stray_row_request *request,
                                      struct stray_rows *ret);
// A step of its own, so that the profile's runs can be freed before it.
MUST_USE struct error *stray_rows_sort(struct pool *pool, struct stray_rows *strays);
void stray_rows_free(struct stray_rows *strays);

// As a table is sorted: the highest total first, and then by the longest path. That is 0 unless the
// table has graphs.
static ALWAYS_INLINE struct keyed_index stray_order_key(uint64_t total, uint32_t longest_path,
                                                        bool outermost_first)
{
    return (struct keyed_index){
        .group = (uint32_t)(~total >> 32),
        .key =
            ~total << 32 | (outermost_first ? 2 * MAX_STACK_DEPTH - longest_path : longest_path)};
}

// These take a place in `order`.
static ALWAYS_INLINE uint64_t stray_total_at(const struct stray_rows *strays, size_t at)
{
    return ~(uint64_t)(whole_key(&strays->order.items[at]) >> 32);
}

static ALWAYS_INLINE const struct stray_row *stray_row_at(const struct stray_rows *strays,
                                                          size_t at)
{
    return &strays->rows.items[strays->order.items[at].index];
}
