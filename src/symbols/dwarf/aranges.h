// .debug_aranges: for some of a file's units, the addresses of their code.
//
// A unit's own entry says the same, but libdw reads most of the unit's abbreviations to get there.
// gcc writes this table and clang does not, so one program may have both kinds of unit.
#pragma once

#include "base/cursor.h"
#include "symbols/binary.h"

// The ranges of one unit. All zeros has none.
struct arange_set {
    struct cursor ranges;
    uint8_t address_size;
};

// Linkers leave the sets in the order of their units, so ask in that order. `unit` is an offset in
// .debug_info. It moves `table` past the set, and gives none if the next is of a later unit.
struct arange_set aranges_take_set(struct cursor *table, uint64_t unit);
// False after the last. A range may be empty.
bool arange_set_next(struct arange_set *set, struct offset_range *ret);
