// The widths of a table's columns, and a row's text in each.
#pragma once

#include "output/report/cells.h"
#include "output/report/format.h"
#include "view/report/table.h"

#define GUTTER "  "
#define GUTTER_WIDTH (sizeof GUTTER - 1)

struct column {
    const struct key *key;
    const struct ranking *ranking;
    const struct cells *cells;
    const char *title;
    size_t title_indent, width;
};

struct column_layout {
    const struct table *table;
    const struct report_format *format;
    struct column columns[MAX_KEYS];
    size_t column_count;
};

// `cells` are by the columns of the report's plan. It borrows its arguments.
MUST_USE struct error *column_layout_make(struct column_layout *layout, const struct table *table,
                                          const struct cells *cells,
                                          const struct report_format *format);
// Makes the columns narrower, until they fit the room side by side.
void column_layout_fit(struct column_layout *layout, size_t room);

// The first is for a key that is a sum, and the second for any other.
void column_print_sums(const struct column_layout *layout, const struct column *column,
                       struct row_figures figures, struct buffer *out);
void column_print_cell(const struct column_layout *layout, const struct column *column,
                       const struct histogram_row *row, struct buffer *out);
// For a label that is in no cell, and takes so many columns.
void column_print_label(const struct column_layout *layout, const struct column *column,
                        struct span label, size_t columns, struct buffer *out);
