// The text of `perfmill report`: a table for each event, in the layout of `perf report --stdio`.
#pragma once

#include "base/file.h"
#include "output/report/cells.h"
#include "output/report/layout.h"

struct report {
    struct recording_list recordings;
    const struct report_options *options;
    struct layout layout;
    struct profile profile;
    struct cells cells[MAX_KEYS]; // By column.
    // What tells the nodes of graphs apart: the cells of a column if one does, or else its own.
    const struct cells *node_labels;
    struct cells own_node_labels;
    // Items that no column tells apart share a class. By enum key_source.
    VECTOR(uint32_t) classes[KEY_TABLE_COUNT];
};

// Reads the recordings. Borrows them and the options. Free `ret` after an error too.
MUST_USE struct error *report_prepare(struct recording_list recordings,
                                      const struct report_options *options, struct report *ret);
MUST_USE struct error *report_write(const struct report *report, const struct destination *to);
void report_free(struct report *report);
