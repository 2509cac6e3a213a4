// The engine's sink while recording. It puts the records into rounds, with call chains in place of
// stack copies, and with the name of every address that a reader will look up.
#pragma once

#include "engine/engine.h"
#include "perfdata/write/writer.h"
#include "record/code_collector.h"
#include "record/sched_notes.h"
#include "record/stack_joiner.h"
#include "symbols/stored/name_collector.h"

struct round_sink {
    struct sink sink;
    struct recording *recording;
    const struct header *output_header;
    struct round *round;
    struct stack_joiner joiner;
    struct sched_notes sched_notes;
    struct buffer chain; // For the step that emits.
    struct {
        struct buffer chain;
        struct code_counter code;
        struct sample_flaws walks; // Of the stacks that the kernel walked.
        uint64_t walks_to_skip;
    } __attribute__((aligned(CACHE_LINE))) workers[MAX_JOBS];

    bool unwinds, has_advised;
    bool stores_code; // For the owner to set.
    struct code_collector code;
};

// Changes the attrs of a header, as the kernel was given them, to describe unwound samples.
void describe_unwound_samples(struct header *header);

// Stack copies are kept, for the reader to unwind, if the output's events have them. It borrows its
// arguments. All zeros may be freed too.
MUST_USE struct error *round_sink_init(struct round_sink *sink, struct recording *recording,
                                       const struct header *output_header, struct round *round);
void round_sink_free(struct round_sink *sink);

// About how much of a round so many bytes from the rings will take.
size_t round_sink_size_of(const struct round_sink *sink, size_t ring_bytes);

// Call these only while the workers are idle.

// Adds the names and the code that are new to the round.
MUST_USE struct error *round_sink_flush(struct round_sink *sink);
// The part ends with this round: adds the rest of its code.
MUST_USE struct error *round_sink_end_part(struct round_sink *sink);
// Says once if the stacks so far end in code without frame pointers. Before the end it waits for
// enough of them, so that a program's start does not speak for all of it.
void round_sink_advise(struct round_sink *sink, bool is_end);
// Makes the output complete in itself from this round on: adds the live threads and mappings as
// they are at `time`, and notes each name anew. The caller gets the earlier collector.
MUST_USE struct error *round_sink_begin_part(struct round_sink *sink, uint64_t time,
                                             struct name_collector **ret_earlier);
