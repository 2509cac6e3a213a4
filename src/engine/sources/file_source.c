#include "engine/sources/file_source.h"

#include "engine/sources/late_names.h"
#include "engine/sources/read_ahead.h"

// Records are released in about this amount.
#define RELEASE_BYTES (512 * KIB)
// Among AUX payloads, a few records can keep a great deal of input in memory.
#define MOST_SPENT_BYTES (16 * MIB)
// When a round takes so much memory, its end is assumed. Two rounds are held at a time.
#define LARGEST_ROUND (512 * MIB)
// Beside its bytes. Sorting the entries takes their room a second time.
#define MEMORY_PER_RECORD (2 * sizeof(struct entry))
#define SAMPLES_AT_ONCE 512

struct file_source {
    struct pause_listener pause_listener;
    struct chunk_listener chunk_listener;
    struct feeder *feeder;
    struct recording *recording;
    struct reader *reader;
    struct read_ahead *ahead; // NULL until a chunk must be sorted.
    size_t round_memory, largest_round;
    bool has_warned, has_read_ahead;
    struct block_queue blocks; // Read to their end, but still needed.
};

static struct error *release_what_is_complete(struct file_source *source)
{
    struct feeder *feeder = source->feeder;
    for (struct block *block; (block = reader_take_spent_block(source->reader));) {
        block->needed_until = feeder->order.newest;
        block_queue_push(&source->blocks, block);
    }
    TRY(feeder_release(feeder));
    while (source->blocks.first && source->blocks.first->needed_until < feeder->done_floor)
        reader_recycle_block(source->reader, block_queue_pop(&source->blocks));
    notify_progress(source->recording->notifier, "Reading", reader_progress(source->reader),
                    reader_size(source->reader));
    return NULL;
}

static struct error *catch_up(struct pause_listener *self)
{
    struct file_source *source = CONTAINER_OF(self, struct file_source, pause_listener);
    TRY(release_what_is_complete(source));
    return feeder_drain(source->feeder);
}

static struct error *finish_round(struct file_source *source)
{
    struct feeder *feeder = source->feeder;
    order_finish_round(&feeder->order);
    source->round_memory = 0;
    bool has_enough = feeder->new_bytes >= RELEASE_BYTES || feeder->chunks.count ||
                      reader_spent_bytes(source->reader) >= MOST_SPENT_BYTES;
    return has_enough ? release_what_is_complete(source) : NULL;
}

// For input that says too little, or nothing, of how far it is complete.
static struct error *assume_round(struct file_source *source)
{
    const struct order *order = &source->feeder->order;
    if (order->is_timed && order->next_floor && !source->has_warned) {
        source->has_warned = true;
        notify(source->recording->notifier,
               "%s: more than %zu MiB of records wait for a FINISHED_ROUND, so the oldest are "
               "taken early, perhaps out of order",
               source->recording->name, 2 * LARGEST_ROUND / MIB);
    }
    return finish_round(source);
}

static struct error *count_memory(struct file_source *source, size_t record_count, size_t size)
{
    source->round_memory += size + record_count * MEMORY_PER_RECORD;
    return UNLIKELY(source->round_memory >= source->largest_round) ? assume_round(source) : NULL;
}

static struct error *offer_chunk(struct chunk_listener *self, const struct chunk *chunk,
                                 bool *ret_taken)
{
    struct file_source *source = CONTAINER_OF(self, struct file_source, chunk_listener);
    struct feeder *feeder = source->feeder;
    TRY(feeder_offer_chunk(feeder, chunk, ret_taken));
    if (*ret_taken || feeder->sink->locate || !feeder->order.is_timed)
        return NULL;
    // Reading ahead takes memory, which whole rounds would not need.
    if (whole_rounds_are_undecided(&feeder->whole))
        return NULL;
    if (!source->ahead)
        TRY(read_ahead_create(feeder, &source->ahead));
    const struct read_chunk *read = NULL;
    TRY(read_ahead_take(source->ahead, chunk, &read));
    if (!read)
        return NULL;
    *ret_taken = true;
    TRY(feeder_add_entries(feeder, &read->entries, read->size));
    return count_memory(source, read->entries.count, read->size);
}

// It stops short of where a round would be assumed, which must not depend on what is in memory.
static struct error *take_samples(struct file_source *source)
{
    struct sample_run run = reader_begin_run(source->reader);
    size_t room = source->largest_round - source->round_memory - 1;
    size_t size = run.rest.size =
        MINIMUM(run.rest.size, room / (1 + MEMORY_PER_RECORD / RECORD_HEADER_SIZE));
    TRY(feeder_add_samples(source->feeder, &run, SAMPLES_AT_ONCE));
    reader_end_run(source->reader, &run);
    return count_memory(source, run.count, size - run.rest.size);
}

static struct error *take_other_record(struct file_source *source, const struct record *record)
{
    struct binaries *binaries = source->recording->binaries;
    source->round_memory += timeline_memory_for(record);
    if (source->has_read_ahead || !binaries_may_get_late_names(binaries))
        return NULL;
    source->has_read_ahead = true;
    return read_late_names(source->reader, binaries);
}

static struct error *locate(struct file_source *source, const struct record *record)
{
    struct sink *sink = source->feeder->sink;
    TRY(sink->locate(sink, record, reader_place(source->reader, record)));
    return record->type == RECORD_FINISHED_ROUND ? feeder_add(source->feeder, record) : NULL;
}

static struct error *read_all(struct file_source *source)
{
    struct feeder *feeder = source->feeder;
    for (;;) {
        struct record record;
        TRY(reader_next(source->reader, &record));
        if (UNLIKELY(!record.bytes.size))
            return NULL;
        if (UNLIKELY(feeder->sink->locate))
            TRY(locate(source, &record));
        if (UNLIKELY(record.type == RECORD_FINISHED_ROUND)) {
            TRY(finish_round(source));
            continue;
        }
        TRY(feeder_add(feeder, &record));
        if (UNLIKELY(record.type != PERF_RECORD_SAMPLE))
            TRY(take_other_record(source, &record));
        TRY(count_memory(source, 1, record.bytes.size));
        if (record.type == PERF_RECORD_SAMPLE && !feeder->sink->locate)
            TRY(take_samples(source));
    }
}

struct error *feed_from_reader(struct feeder *feeder)
{
    struct reader *reader = feeder->recording->reader;
    struct file_source source = {{catch_up}, {offer_chunk}, feeder, feeder->recording, reader};
    source.largest_round = feeder->order.is_timed ? LARGEST_ROUND : RELEASE_BYTES;
    reader_hold_blocks(reader);
    reader_set_pause_listener(reader, &source.pause_listener);
    reader_set_chunk_listener(reader, &source.chunk_listener);
    struct error *error = feeder_end(feeder, read_all(&source));
    reader_set_pause_listener(reader, NULL);
    reader_set_chunk_listener(reader, NULL);
    read_ahead_destroy(source.ahead);
    block_queue_free(&source.blocks);
    return error;
}
