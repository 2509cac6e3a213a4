// The mappings of one process at one time. An address space never changes: a new mapping makes a
// new one that shares most of the old, so a fork costs nothing and readers need no lock.
#pragma once

#include "symbols/binary.h"

struct mapping {
    uint64_t start, end;
    uint64_t bias; // Offset in the binary = address - bias.
    struct binary *binary;
    bool is_executable;
};

// NULL is the empty address space. References are counted by one thread only.
struct address_space;

// NULL if nothing is mapped there.
const struct mapping *address_space_find(const struct address_space *space, uint64_t address);

// A new reference to `space` with `mapping` laid over it. One with no binary only clears its range.
MUST_USE struct error *address_space_map(struct address_space *space, const struct mapping *mapping,
                                         struct address_space **ret);
struct address_space *address_space_share(struct address_space *space);
void address_space_release(struct address_space *space);
