// The labels of a column, each turned into text once.
#pragma once

#include "view/report/ranking.h"

#define CELLS_IN_A_TEXT 2048

struct cell {
    uint32_t end; // In its text.
    uint32_t columns;
};

// All zeros is empty.
struct cells {
    VECTOR(struct cell) by_rank;
    VECTOR(struct buffer) texts;
};

// `is_wanted` is by rank, or NULL for all. The other cells are empty.
MUST_USE struct error *cells_make(struct cells *cells, const struct labelling *how,
                                  const struct key *key, const struct ranking *ranking,
                                  const bool *is_wanted);
void cells_free(struct cells *cells);

// The spaces before a label or a title of the key, which line up the colons after ids.
size_t cell_indent(const struct key *key, struct span text);

static inline struct span cells_text(const struct cells *cells, uint32_t rank)
{
    const struct cell *cell = &cells->by_rank.items[rank];
    size_t start = rank % CELLS_IN_A_TEXT ? cell[-1].end : 0;
    return (struct span){cells->texts.items[rank / CELLS_IN_A_TEXT].bytes + start,
                         cell->end - start};
}
