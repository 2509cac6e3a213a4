// The mappings of one process at one time. An address space never changes: a new mapping makes a
// new one that shares most of the old, so a fork costs nothing and readers need no lock.
#pragma once

#include "perfdata/record.h"
#include "symbols/binary.h"

// The record that made a mapping, kept for as long as any part of that is.
struct mapping_record {
    uint64_t number; // In the order in which they were applied.
    size_t references;
    struct record record;
    uint8_t bytes[];
};

static inline void mapping_record_release(struct mapping_record *record)
{
    if (record && !--record->references)
        free(record);
}
DEFINE_OWNED(mapping_record, mapping_record_release)

struct mapping {
    uint64_t start, end;
    uint64_t bias; // Offset in the binary = address - bias.
    struct binary *binary;
    bool is_executable;
    struct mapping_record *record; // NULL unless the timeline allows snapshots.
};

// NULL is the empty address space. References are counted by one thread only.
struct address_space;

// NULL if nothing is mapped there.
const struct mapping *address_space_find(const struct address_space *space, uint64_t address);
// The same, or else the whole gap around the address, as a mapping with no binary.
struct mapping address_space_around(const struct address_space *space, uint64_t address);
// The first that ends after `address`, or NULL.
const struct mapping *address_space_next(const struct address_space *space, uint64_t address);

// Each mapping copies a path of a tree, and frees an older one. Released nodes wait here for the
// next, which costs a third of what malloc() does. All zeros is empty.
struct spare_nodes {
    struct address_space *first;
    size_t count;
};

void spare_nodes_free(struct spare_nodes *spares);

// A new reference to `space` with `mapping` laid over it. One with no binary only clears its range.
MUST_USE struct error *address_space_map(struct address_space *space, const struct mapping *mapping,
                                         struct spare_nodes *spares, struct address_space **ret);
struct address_space *address_space_share(struct address_space *space);
void address_space_release(struct address_space *space, struct spare_nodes *spares);
