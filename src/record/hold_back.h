// Keeps records until no ring can still hold an older one.
//
// A record that one visit to the rings found was written before that visit ended. So once every
// source has begun a later visit, all records up to its time are here, whatever clock they use.
#pragma once

#include "record/annotator.h"

struct record_list {
    struct record *items;
    size_t count, capacity;
};

struct held_batch {
    struct buffer bytes;
    struct record_list waiting; // They point into `bytes`.
    uint64_t ended;
    uint64_t latest_time;
};

struct hold_back {
    VECTOR(uint64_t) visit_began; // The latest of each source.
    VECTOR(struct held_batch) batches;
    VECTOR(struct held_batch) spares; // Empty, but with memory whose pages are already there.
    uint64_t horizon;                 // Records up to this time are due.
    size_t held_bytes;
};

MUST_USE struct error *hold_back_init(struct hold_back *hold, unsigned source_count);
void hold_back_free(struct hold_back *hold);

void hold_back_note_visit(struct hold_back *hold, unsigned source, uint64_t began);
// Takes the bytes and leaves an empty buffer. `ret` lists their records until the next call.
MUST_USE struct error *hold_back_add(struct hold_back *hold, const struct header *header,
                                     struct buffer *bytes, uint64_t ended, struct record_list *ret);

// Moves the horizon as far as is safe, or past everything, and appends the records that are due.
// They last until the next release.
MUST_USE struct error *hold_back_release(struct hold_back *hold, bool everything,
                                         struct record_list *metadata, struct record_list *others);
