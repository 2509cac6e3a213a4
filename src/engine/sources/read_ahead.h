// Has the pool decompress and frame the next chunks of an indexed file, for a feeder that must sort
// their records and so cannot hand a chunk to one worker.
//
// Only what is ordinary comes this way. A chunk that is damaged, or holds more or other records
// than it should, is left to the reader, so that the result is the same as without it.
#pragma once

#include "engine/feeder.h"

struct read_ahead;

// It reads the chunks that the feeder wants. Destroy it only when the feeder has ended.
MUST_USE struct error *read_ahead_create(const struct feeder *feeder, struct read_ahead **ret);
void read_ahead_destroy(struct read_ahead *ahead);
DEFINE_OWNED(read_ahead, read_ahead_destroy)

struct read_chunk {
    entry_list entries; // With the records' own times.
    size_t size;        // Of those records.
};

// Ask for any of the chunks, in their order. The answer is valid until the next call, and is NULL
// for a chunk that is left to the reader. The records last as the reader's own do.
MUST_USE struct error *read_ahead_take(struct read_ahead *ahead, const struct chunk *chunk,
                                       const struct read_chunk **ret);
