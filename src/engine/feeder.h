// Reads the input, keeps the timeline, and releases records in batches once the timeline is
// complete up to them.
#pragma once

#include "engine/queue.h"
#include "engine/recording_private.h"

// Returns when the queue has done all of the input, or failed. Either way it has stopped.
MUST_USE struct error *feed(struct recording *recording, const struct sink *sink,
                            struct queue *queue);
