// libtraceevent's parser trusts its input. This lets only well-formed print formats reach it.
#pragma once

#include "output/tracepoint/tracepoints.h"

// Appends the print format, as libtraceevent is to see it. False unless it is a string and C
// expressions of known kinds, over the tracepoint's own fields, and of a bounded size and depth.
MUST_USE bool print_syntax_copy(const struct tracepoint *tracepoint, struct buffer *out);
