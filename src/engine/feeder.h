// Takes records from a source, keeps the timeline, and hands the records to the workers in batches
// once the timeline is complete up to them.
//
// A source adds its records, raises `order.floor` as it learns that nothing older will follow, and
// calls feeder_release(). The records' bytes are borrowed until `done_floor` passes their places.
// All of this happens on one thread, which is also worker 0: whenever it would wait, it works.
#pragma once

#include "base/pipeline.h"
#include "engine/naming_plan.h"
#include "engine/order.h"
#include "engine/stages/stage.h"
#include "engine/whole_rounds.h"
#include "engine/worker/worker.h"

struct waiting_chunk {
    const struct chunk *chunk;
    uint64_t floor;
};

struct feeder {
    struct recording *recording;
    struct order order;
    uint64_t done_floor; // The sink has had all that is placed before it.
    size_t new_bytes;    // Added since the last release.
    VECTOR(struct waiting_chunk) chunks;
    struct whole_rounds whole;

    // The rest is private.
    struct pipeline_steps steps;
    struct pipeline *pipeline;
    struct sink *sink;
    struct stage *stages;
    bool sorts;
    uint64_t released_floor;
    entry_list entries, scratch;
    size_t batch_bytes; // A batch is full at so many.
    VECTOR(struct batch) batches;
    struct batch *batch;              // Reserved, and not yet submitted.
    struct worker *workers[MAX_JOBS]; // Each is made by its thread, when first needed.
    struct shared_bitmap dropped_code;
    struct naming_plan naming;
};

// Borrows its arguments. Call feeder_end() whether or not it succeeds.
MUST_USE struct error *feeder_begin(struct feeder *feeder, struct recording *recording,
                                    struct sink *sink);
// Unless there is an error, does all that is left and sums up the recording's totals. Either way
// it stops the workers and frees everything. Returns the first error.
MUST_USE struct error *feeder_end(struct feeder *feeder, struct error *error);

MUST_USE struct error *feeder_take_metadata(struct feeder *feeder, const struct record *record,
                                            uint64_t time);

static ALWAYS_INLINE MUST_USE struct error *feeder_add(struct feeder *feeder,
                                                       const struct record *record)
{
    if (UNLIKELY(is_late(record->time, feeder->order.floor)) && feeder->order.is_timed)
        feeder->recording->totals.late_records++;
    uint64_t time = order_place(&feeder->order, record->time);
    if (UNLIKELY(record->type != PERF_RECORD_SAMPLE))
        TRY(feeder_take_metadata(feeder, record, time));
    TRY_ALLOC(entries_add(&feeder->entries, record, time));
    feeder->new_bytes += record->bytes.size + sizeof(struct entry);
    return NULL;
}

// Adds records that are no metadata, each with its own time. They take `size` bytes.
MUST_USE struct error *feeder_add_entries(struct feeder *feeder, const entry_list *entries,
                                          size_t size);
// Adds up to `most` from the run.
MUST_USE struct error *feeder_add_samples(struct feeder *feeder, struct sample_run *run,
                                          size_t most);

// False if the filters would drop all of it.
bool feeder_wants_chunk(const struct feeder *feeder, const struct chunk *chunk);
// Takes a chunk of an indexed file for a worker to read, or to be skipped, unless it must be
// sorted.
MUST_USE struct error *feeder_offer_chunk(struct feeder *feeder, const struct chunk *chunk,
                                          bool *ret_taken);
// Submits all that is placed before the floor.
MUST_USE struct error *feeder_release(struct feeder *feeder);
// Returns when the sink has had all that was released. The workers are idle until the next release,
// and the timeline stands at the last one.
MUST_USE struct error *feeder_drain(struct feeder *feeder);
// Says whether other threads should help. At first they do.
void feeder_share_work(struct feeder *feeder, bool is_shared);
