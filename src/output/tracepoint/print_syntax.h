// libtraceevent's parser trusts its input. This lets only well-formed print formats reach it.
#pragma once

#include "output/tracepoint/tracepoints.h"

// Whether the print format is a string and C expressions of the kinds that libtraceevent knows,
// over the tracepoint's own fields, and of a bounded size and depth.
bool print_syntax_is_sound(const struct tracepoint *tracepoint);
