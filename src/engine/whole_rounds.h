// Chooses the rounds of an indexed file that a worker of a stream takes whole: it unpacks,
// sorts and delivers them.
//
// Their records then stay in one processor's cache, and the feeder never sees them. That is
// possible if no sample must be sorted into another round, as in the files that perfmill writes. It
// pays only if there are rounds enough for all workers, and if a round's output is small enough to
// be held until its turn. So the first rounds go the usual way, and show how much output the
// records give.
#pragma once

#include "perfdata/index.h"

// Of a round's records, and of the output that is held for it.
#define LARGEST_WHOLE_ROUND (4 * MIB)
#define MOST_ROUND_OUTPUT (8 * MIB)

// All zeros chooses none.
struct whole_rounds {
    VECTOR(struct chunk) rounds; // Each is all the sample chunks of one.
    size_t next;
    uint64_t taken_until;             // The end in the file of the last that was chosen.
    uint64_t input_size, output_size; // Of the batches since the last that gave too much.
};

MUST_USE struct error *whole_rounds_init(struct whole_rounds *whole, const struct index *index,
                                         unsigned jobs);
void whole_rounds_free(struct whole_rounds *whole);

// For each sample chunk in turn. Gives its round if it begins one that is chosen, and else NULL.
const struct chunk *whole_rounds_choose(struct whole_rounds *whole, const struct chunk *chunk,
                                        uint64_t floor);

// For each batch that is done.
void whole_rounds_learn(struct whole_rounds *whole, size_t input_size, size_t output_size);
// Whether it is too early to say if any will be chosen.
bool whole_rounds_are_undecided(const struct whole_rounds *whole);

static inline bool whole_rounds_hold(const struct whole_rounds *whole, const struct chunk *chunk)
{
    return chunk->offset < whole->taken_until;
}
