// Inline frames and source lines from DWARF. Opening lists only the ranges of the compilation
// units; a unit's functions are listed when an address first falls in it, and likewise a
// function's inlined calls. Not thread-safe, but what it returns never changes or moves.
#pragma once

#include "symbols/binary.h"
#include "symbols/dwarf/split.h"
#include "symbols/options.h"

// How deeply entries may nest. Deeper ones are ignored.
#define MAX_DWARF_DEPTH 256

struct source_index;

// `shared` is the file into which dwz moved common entries, or NULL. Gives NULL without DWARF. The
// index borrows `image`.
MUST_USE struct error *source_index_open(struct elf_image *image, struct elf_image *shared,
                                         const struct split_search *search,
                                         enum inline_scopes scopes, struct source_index **ret);
void source_index_close(struct source_index *index);
DEFINE_OWNED(source_index, source_index_close)

// As binary_find_source() and binary_find_inlined(), by address.
MUST_USE struct error *source_index_find(struct source_index *index, uint64_t address,
                                         const struct source_place **ret);
MUST_USE struct error *source_index_find_inlined(struct source_index *index, uint64_t address,
                                                 const struct source_place **ret);
// The same if the index has the answer already, and otherwise false. Any thread may call it at any
// time, even during a search or after one has failed.
bool source_index_recall_inlined(const struct source_index *index, uint64_t address,
                                 const struct source_place **ret);
