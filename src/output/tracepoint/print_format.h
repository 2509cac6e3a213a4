// A tracepoint's print format, checked and ready for libtraceevent. All zeros is an empty one.
#pragma once

#include "output/tracepoint/print_tree.h"

struct print_format {
    bool is_usable;
    bool needs_contents;  // It cannot print a sample in which a located field is empty.
    struct buffer string; // As between the quotes, with only plain conversions, and a NUL.
    VECTOR(struct tep_print_arg) arguments; // As many as the conversions take.
};

// The arguments' trees go into the arena. A format that cannot be used is no error.
MUST_USE struct error *print_format_parse(const struct tracepoint *tracepoint, unsigned long_size,
                                          struct arena *arena, struct print_format *ret);
void print_format_free(struct print_format *format);
