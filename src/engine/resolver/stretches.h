// All the stretches of binaries that one worker has learned, each with its symbol or none.
//
// It stands behind the blocks of symbol_cache.h. A stretch is then sought in its binary, under
// locks that the workers share, only once: not for each block that it covers, and not again when a
// block has lost it.
#pragma once

#include "base/containers/map.h"
#include "base/containers/vector.h"
#include "symbols/binary.h"

struct symbol_stretch {
    struct offset_range range;
    const struct symbol *symbol;
};

// An aligned part of a binary. A stretch is filed under each one in which it was met.
struct stretch_page {
    uint64_t number;
    uint32_t binary_key;
};

typedef VECTOR(struct symbol_stretch) symbol_stretch_list; // Ascending, and no two overlap.

#define HASH_STRETCH_PAGE(page) hash_pair((page).number, (page).binary_key)
#define EQUAL_STRETCH_PAGES(a, b) ((a).number == (b).number && (a).binary_key == (b).binary_key)
DEFINE_MAP(stretch_pages, struct stretch_page, symbol_stretch_list, HASH_STRETCH_PAGE,
           EQUAL_STRETCH_PAGES)

// All zeros is empty.
struct stretches {
    struct stretch_pages pages;
    size_t count;
};

// NULL if none holds the offset. Valid until the next addition.
const struct symbol_stretch *stretches_find(const struct stretches *stretches, uint32_t binary_key,
                                            uint64_t offset);
// Keeps the part of a stretch that lies around an offset which none holds yet. It may forget
// others, and without memory it does nothing.
void stretches_add(struct stretches *stretches, uint32_t binary_key, uint64_t offset,
                   struct symbol_stretch stretch);
// Leaves them empty.
void stretches_free(struct stretches *stretches);
