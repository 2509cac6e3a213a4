// One table of a report: the rows of an event, or of a group of events side by side.
#pragma once

#include "output/report/report.h"

// Indexes in the profile. The first event sorts the rows and has the graphs.
struct event_set {
    const uint32_t *items;
    size_t count;
};

// Appends to `out`, and flushes it as it grows.
MUST_USE struct error *table_write(const struct report *report, struct event_set events,
                                   struct buffer *out, const struct destination *to);
// The weight that is 100% of an event.
uint64_t table_whole(const struct report *report, uint32_t event);
