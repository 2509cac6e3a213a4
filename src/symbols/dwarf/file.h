// The DWARF of an ELF image, opened with libdw.
//
// libdw is not given the file. It gets a copy in memory of only the sections that names and lines
// need, so it decompresses nothing in vain, cannot be hurt by a file that shrinks, and finds no
// path in it to open.
#pragma once

#include <elfutils/libdw.h>

#include "symbols/elf/file.h"

enum dwarf_section {
    DWARF_INFO,
    DWARF_ABBREV,
    DWARF_STR,
    DWARF_STR_OFFSETS,
    DWARF_ADDR,
    DWARF_LINE,
    DWARF_LINE_STR,
    DWARF_RANGES,
    DWARF_RNGLISTS,
    DWARF_SECTIONS
};

const char *dwarf_section_name(enum dwarf_section section);

// All zeros is a closed one.
struct dwarf_file {
    Dwarf *dwarf; // NULL if the image has no usable DWARF.
    Elf *elf;
    uint8_t *bytes, *lines; // The table of lines is apart, since it may never be read.
    size_t size;            // Of both.
    struct span sections[DWARF_SECTIONS];
    uint16_t machine;
    bool swap;
    struct elf_image *lines_image; // Until the table of lines is read, where it is.
};

MUST_USE struct error *dwarf_file_open(struct elf_image *image, struct dwarf_file *ret);
// The same, but it borrows the image, and leaves the table of lines to the next function, which
// must come before any question about files or lines. That table is a fifth of what must be
// decompressed, and inline frames do without it.
MUST_USE struct error *dwarf_file_open_without_lines(struct elf_image *image,
                                                     struct dwarf_file *ret);
MUST_USE struct error *dwarf_file_need_lines(struct dwarf_file *file);
// A file for the machine of `other`. The sections must outlast it.
MUST_USE struct error *dwarf_file_borrow(const struct dwarf_file *other,
                                         const struct span sections[DWARF_SECTIONS],
                                         struct dwarf_file *ret);
void dwarf_file_close(struct dwarf_file *file);
