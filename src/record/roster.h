// Which counter belongs to which event of the recording, and under which id.
#pragma once

#include "kernel/counters.h"
#include "perfdata/header.h"

struct roster_entry {
    const struct event *event; // In the roster's header.
    unsigned spec;             // Its place in the list of events.
    bool takes_waits;
    uint64_t written_id;
};

DEFINE_MAP(roster_entries, uint64_t, struct roster_entry, hash_u64, EQUAL_VALUES)

// All zeros to begin with, and fixed once it is built.
struct roster {
    struct header header;          // The events as the kernel writes them, under all their ids.
    struct roster_entries entries; // By the kernel's id.
    bool has_stack_copies, has_waits, has_overlap;
    // A thousand threads on a hundred CPUs have more ids than a pipe's header can list, so then
    // each event's counters on one CPU share an id.
    bool shares_ids;
};

MUST_USE struct error *roster_build(struct roster *roster, const struct event_list *list,
                                    const struct counters *counters);
void roster_free(struct roster *roster);

// Adds the events to the header of the output, under their written ids.
MUST_USE struct error *roster_describe(const struct roster *roster, struct header *header);
