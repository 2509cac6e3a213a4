// Turns the engine, which pushes samples, into something to pull them from.
// The engine runs on a thread of its own, and stays at most one slice ahead of the caller.
#pragma once

#include "api/boundary.h"
#include "engine/recording.h"

struct sample_feed;

// Borrows the recording, and the header for its events.
MUST_USE struct error *sample_feed_start(struct recording *recording,
                                         const struct perfmill_header *header, bool wants_lines,
                                         struct sample_feed **ret);
// `ret` becomes NULL at the end, by which time the engine has returned.
MUST_USE struct error *sample_feed_next(struct sample_feed *feed,
                                        const struct perfmill_sample **ret);
void sample_feed_stop(struct sample_feed *feed);
