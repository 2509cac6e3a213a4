// One table of a report: the rows of an event, or of a group of events side by side, in order.
#pragma once

#include "base/containers/radix_sort.h"
#include "view/measure.h"
#include "view/report/call_tree.h"
#include "view/report/report.h"

struct table_column {
    const struct key *key;
    const struct ranking *ranking;
    const char *title;
    size_t index; // Among the plan's columns.
};

// A row is known by its index in the histogram.
struct table {
    const struct report *report;
    struct event_set events;
    struct histogram histogram;
    struct row_paths paths;
    keyed_list order;                      // The rows that are shown.
    struct table_column columns[MAX_KEYS]; // Likewise.
    size_t column_count;
    bool has_graphs;
    struct call_threshold threshold; // Of the graphs.
    // The rows of rare strays go between those of `order`. NULL and 0 if there are none.
    const struct stray_rows *strays;
    size_t stray_count;             // That are shown.
    VECTOR(uint32_t) strays_before; // By place in `order`.
};

// Borrows the report. Free `ret` after an error too.
MUST_USE struct error *table_make(const struct report *report, struct event_set events,
                                  struct table *ret);
// The same, but with a row for each class, and no graphs. It borrows the classes too.
MUST_USE struct error *table_make_coarse(const struct report *report, struct event_set events,
                                         const struct item_classes *classes, struct table *ret);
void table_free(struct table *table);

// Two steps of that, for one who sums the rows in another way. The rows in `order` are sorted by
// the key, and then by the report's criteria.
void table_list_columns(struct table *table);
MUST_USE struct error *table_sort(struct table *table, const struct key *first);

// The last step of table_make(), if the report has rows of strays.
MUST_USE struct error *table_add_strays(struct table *table);

// How many rows of strays come before a place in `order`, which may be its end.
static ALWAYS_INLINE size_t table_strays_before(const struct table *table, size_t at)
{
    return at < table->strays_before.count ? table->strays_before.items[at] : table->stray_count;
}

// The rank of a row's value in a key that is no sum.
static ALWAYS_INLINE uint32_t row_rank(const struct histogram_row *row, const struct key *key,
                                       const struct ranking *ranking)
{
    uint32_t item = key->source == KEY_OF_THREAD  ? row->thread
                    : key->source == KEY_OF_FRAME ? row->frame
                                                  : row->detail + 1;
    return ranking->ranks.items[item];
}

// A row's sums, for each member of its table.
struct row_figures {
    const struct row_sums *sums;
    const struct mode_sums *modes; // NULL if they are all 0.
};

static ALWAYS_INLINE struct row_figures table_figures(const struct table *table, uint32_t row)
{
    const struct mode_sums *modes = table->histogram.modes.items;
    return (struct row_figures){histogram_sums(&table->histogram, row),
                                modes ? &modes[row * table->events.count] : NULL};
}

// The one that a key shows. `member` is an index in the table's events.
static ALWAYS_INLINE uint64_t row_figure(struct row_figures figures, const struct key *key,
                                         size_t member)
{
    if (UNLIKELY(key->source == KEY_KERNEL_SHARE || key->source == KEY_USER_SHARE)) {
        struct mode_sums modes = figures.modes ? figures.modes[member] : (struct mode_sums){0};
        return key->source == KEY_KERNEL_SHARE ? modes.kernel : modes.user;
    }
    const struct row_sums *sums = &figures.sums[member];
    return key->source == KEY_TOTAL_SHARE ? sums->total
           : key->source == KEY_SAMPLES   ? sums->samples
                                          : sums->weight;
}

// The weight that is 100% of a member.
static inline uint64_t table_whole(const struct table *table, size_t member)
{
    return report_whole(table->report, table->events.items[member]);
}

// Appends what a node of one of the table's call trees is called, as printable text.
void table_show_node(const struct table *table, const struct call_node *node, struct buffer *out);
// Whether it is a child of the root that only repeats what the row already says.
bool table_node_repeats_row(const struct table *table, uint32_t row, const struct call_node *node);
