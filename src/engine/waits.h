// The part of the stitch stage that turns context switches into samples of waiting.
#pragma once

#include "engine/batch.h"
#include "engine/time_ranges.h"

struct waits;

// With `weighs_wall`, running samples weigh the time on a CPU since the thread's last one, and
// other samples are dropped. Otherwise it only adds waits, and gives NULL if it cannot.
MUST_USE struct error *waits_create(const struct header *header, const struct time_ranges *times,
                                    bool weighs_wall, struct waits **ret);
void waits_destroy(struct waits *waits);

// Takes every record, in order, and adds what becomes of it to the batch.
MUST_USE struct error *waits_take(struct waits *waits, struct entry entry,
                                  const struct record *record, struct batch *batch);
// Adds the waits that last to the end of the recording.
MUST_USE struct error *waits_finish(struct waits *waits, struct batch *batch);
