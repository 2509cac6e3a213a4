// A report: a profile, with its values ranked for the keys that were asked for, and its events
// dealt into tables.
#pragma once

#include "view/report/plan.h"
#include "view/report/ranking.h"
#include "view/report/stray_rows.h"
#include "view/report/thread_counts.h"

// The events of one table, as indexes in the profile. The first sorts the rows and has the graphs.
struct event_set {
    const uint32_t *items;
    size_t count;
};

// Items that no column tells apart share a class. All zeros is empty.
struct item_classes {
    const uint32_t *of[KEY_TABLE_COUNT]; // By enum key_source, and then by item.
    struct ranking own[KEY_TABLE_COUNT]; // What they point into, unless a column's ranks will do.
};

struct report {
    struct recording_list recordings;
    const struct report_options *options;
    struct labelling labelling;
    struct report_plan plan;
    struct profile profile;
    struct ranking rankings[MAX_KEYS]; // By column.
    // What tells the nodes of graphs apart: the ranking of a column if one does, or else its own.
    const struct ranking *node_labels;
    struct ranking own_node_labels;
    struct item_classes classes;
    bool has_rare_strays;
    VECTOR(struct stray_rows) stray_rows; // By event, if rare strays have rows.
    bool *function_is_hidden;             // By `name_part` and `hides_unnamed`, or NULL.
    struct thread_counts thread_counts;   // If the options ask for them.
    VECTOR(struct event_set) tables;
    VECTOR(uint32_t) shown_events; // What those point into.
};

// Reads the recordings. Borrows them and the options. Free `ret` after an error too.
MUST_USE struct error *report_make(struct recording_list recordings,
                                   const struct report_options *options, struct report *ret);
void report_free(struct report *report);

// As the plan's first so many columns tell the items apart. Free `ret` after an error too.
MUST_USE struct error *report_classify(const struct report *report, size_t column_count,
                                       struct item_classes *ret);
void item_classes_free(struct item_classes *classes);

uint64_t report_samples(const struct report *report, struct event_set events);

// The weight that is 100% of an event.
static inline uint64_t report_whole(const struct report *report, uint32_t event)
{
    const struct profile_event *counted = &report->profile.events.items[event];
    const struct profile_request *request = &report->plan.request;
    bool is_reweighed = request->branches || request->accesses;
    return report->options->is_relative || is_reweighed ? counted->weight : counted->totals.weight;
}
