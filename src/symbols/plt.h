// Names such as "memcpy@plt" for the stubs through which a binary calls into others.
#pragma once

#include "base/arena.h"
#include "symbols/elf_file.h"
#include "symbols/symbol_table.h"

// Whether the address is in a section of stubs.
bool plt_holds(const struct elf_image *image, uint64_t address);

// Fills the empty table `stubs`. `functions` names the targets that a resolver picks at run time.
MUST_USE struct error *plt_read(struct elf_image *image, struct symbol_table *functions,
                                struct arena *names, struct symbol_table *stubs);
