// The threads that compress rounds, side by side, and hand them to the output in order.
#pragma once

#include "record/output.h"

struct packers;

// Borrows its arguments. After an error, which goes to `halt`, the output is left alone.
MUST_USE struct error *packers_start(unsigned count, int compression_level,
                                     const struct header *header, struct output *output,
                                     struct halt *halt, struct packers **ret);
// Takes the parcel and leaves an empty one. It waits only when the output is far behind.
MUST_USE struct error *packers_submit(struct packers *packers, struct parcel *parcel);
// Finishes all that was submitted and frees the threads, which may be NULL. False after an error.
bool packers_stop(struct packers *packers);
