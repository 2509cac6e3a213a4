// The serial stage for what crosses batches: deferred call chains, the growth of sampled counters,
// and the two ends of a wait. It sees every record in order, before any filter, so filtering never
// changes a weight.
#pragma once

#include "engine/batch.h"
#include "engine/recording_private.h"

struct stitch;

// Gives NULL if the recording and the sink need none of it.
MUST_USE struct error *stitch_create(struct recording *recording, const struct sink *sink,
                                     struct stitch **ret);
void stitch_destroy(struct stitch *stitch);

// Adds what becomes of the entry to the batch: nothing, itself, or more.
MUST_USE struct error *stitch_take(struct stitch *stitch, struct entry entry, struct batch *batch);
// Adds all that is still open.
MUST_USE struct error *stitch_finish(struct stitch *stitch, struct batch *batch);
