// The source of names that is a binary's own ELF file: its symbols, its PLT stubs and its DWARF.
#pragma once

#include "symbols/name_source.h"

// For a program, a library, a module or the vdso. The parent of the last is its kernel's source.
extern const struct name_source_type file_names;

// NULL without memory.
struct object_file *file_source_object(struct name_source *source);

// Whether nothing proves the file to be the recorded build, and something speaks against it.
bool file_source_is_doubted(struct name_source *source);

// While recording: opens the file now, through the process that maps it, unless it is open.
MUST_USE struct error *file_source_open_mapped(struct name_source *source,
                                               const struct mmap_record *mmap);
enum file_state file_source_state(struct name_source *source);
// Loads now the debug information that the first lookup of a place would.
void file_source_preload_places(struct name_source *source);
