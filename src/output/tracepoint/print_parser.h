// Parses the arguments of a tracepoint's print format. libtraceevent's own parser is not used for
// them: on many inputs, some of them valid, it divides by zero or uses memory that it has freed.
#pragma once

#include "output/tracepoint/print_tree.h"

struct print_parser {
    struct tree_builder builder;
    const struct tracepoint *tracepoint;
    unsigned long_size;
    unsigned depth;
};

// The C expression that comes next. Its failure is the scanner's.
struct term parse_print_argument(struct print_parser *parser);
