// The distinct values of a key in a profile: ranked once, and each turned into text once.
#pragma once

#include "output/report/keys.h"

struct cell {
    size_t end; // In the text.
    uint32_t columns;
    uint32_t item; // The one that is shown.
};

// All zeros is empty.
struct cells {
    VECTOR(uint32_t) ranks;     // By item.
    VECTOR(struct cell) ranked; // By rank.
    struct buffer text;
};

MUST_USE struct error *cells_make(struct cells *cells, const struct profile *profile,
                                  const struct key *key);
void cells_free(struct cells *cells);

static inline struct span cells_text(const struct cells *cells, uint32_t rank)
{
    const struct cell *cell = &cells->ranked.items[rank];
    size_t start = rank ? cell[-1].end : 0;
    return (struct span){cells->text.bytes + start, cell->end - start};
}
