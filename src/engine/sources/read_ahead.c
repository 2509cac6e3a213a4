#include "engine/sources/read_ahead.h"

// Enough to feed all the workers of a stream.
#define MOST_CHUNKS_AHEAD 8
// A smaller one is not worth another thread's while, and the writer makes no larger one.
#define SMALLEST_CHUNK (64 * KIB)
#define LARGEST_CHUNK (2 * MIB)
#define ENTRIES_AT_ONCE 1024

struct chunk_slot {
    const struct chunk *chunk;
    struct block_pool pool;
    struct record_stream stream;
    struct stream_log log;
    struct read_chunk read;
    bool is_ordinary;
};

struct read_ahead {
    struct pipeline_steps steps;
    const struct feeder *feeder;
    struct reader *reader;
    struct pipeline *pipeline;
    size_t next_chunk; // In the index.
    size_t submitted, taken;
    VECTOR(struct chunk_slot) slots;
};

static struct error *read_entries(struct chunk_slot *slot)
{
    entry_list *entries = &slot->read.entries;
    size_t most_entries = slot->chunk->plain_size / RECORD_HEADER_SIZE;
    while (entries->count <= most_entries && slot->pool.spent_bytes <= 2 * LARGEST_CHUNK) {
        size_t first = entries->count;
        size_t size = 0;
        TRY(entries_read(entries, &slot->stream, ENTRIES_AT_ONCE, &size));
        slot->read.size += size;
        slot->is_ordinary = !size && !slot->log.damage.count;
        if (!size || record_is_metadata(entry_type(&entries->items[first])))
            break;
    }
    return NULL;
}

static struct error *read_chunk(struct pipeline_steps *self, unsigned worker,
                                struct pipeline_item *item)
{
    (void)worker;
    struct chunk_slot *slot =
        &CONTAINER_OF(self, struct read_ahead, steps)->slots.items[item->slot];
    slot->log = (struct stream_log){0};
    slot->read.entries.count = slot->read.size = 0;
    slot->is_ordinary = false;
    record_stream_set_range(&slot->stream, slot->chunk->offset,
                            slot->chunk->offset + slot->chunk->stored_size);
    // The reader will meet any other error again, in its turn.
    OWNED(error) *error = read_entries(slot);
    return error && error->kind == ERROR_NO_MEMORY ? MOVE(error) : NULL;
}

struct error *read_ahead_create(const struct feeder *feeder, struct read_ahead **ret)
{
    const struct recording *recording = feeder->recording;
    OWNED(read_ahead) *ahead = malloc(sizeof *ahead);
    TRY_ALLOC(ahead);
    *ahead = (struct read_ahead){{read_chunk}, feeder, recording->reader};
    size_t count = MINIMUM(2 * (size_t)pool_jobs(recording->pool) - 1, MOST_CHUNKS_AHEAD);
    TRY_ALLOC(vector_resize(&ahead->slots, count));
    VECTOR_FOR_EACH(slot, &ahead->slots) {
        slot->pool.holds = true;
        reader_init_chunk_stream(ahead->reader, &slot->stream, &slot->pool);
        slot->stream.log = &slot->log;
    }
    TRY(pipeline_create(recording->pool, &ahead->steps, count, SIZE_MAX, &ahead->pipeline));
    *ret = MOVE(ahead);
    return NULL;
}

void read_ahead_destroy(struct read_ahead *ahead)
{
    if (!ahead)
        return;
    pipeline_destroy(ahead->pipeline);
    VECTOR_FOR_EACH(slot, &ahead->slots) {
        record_stream_free(&slot->stream);
        block_pool_free(&slot->pool);
        vector_free(&slot->read.entries);
    }
    vector_free(&ahead->slots);
    free(ahead);
}

static struct error *fill_slots(struct read_ahead *ahead)
{
    const struct index *index = reader_index(ahead->reader);
    while (ahead->submitted - ahead->taken < ahead->slots.count &&
           ahead->next_chunk < index->chunks.count) {
        const struct chunk *chunk = &index->chunks.items[ahead->next_chunk++];
        if (chunk->kind != CHUNK_SAMPLES || chunk->plain_size < SMALLEST_CHUNK ||
            chunk->plain_size > LARGEST_CHUNK || !feeder_wants_chunk(ahead->feeder, chunk))
            continue;
        size_t slot = 0;
        TRY(pipeline_reserve(ahead->pipeline, &slot));
        ahead->slots.items[slot].chunk = chunk;
        pipeline_submit(ahead->pipeline, 0);
        ahead->submitted++;
    }
    return NULL;
}

static struct chunk_slot *oldest_slot(const struct read_ahead *ahead)
{
    return ahead->taken == ahead->submitted
               ? NULL
               : &ahead->slots.items[ahead->taken % ahead->slots.count];
}

static struct error *take_oldest(struct read_ahead *ahead)
{
    struct chunk_slot *slot = oldest_slot(ahead);
    TRY(pipeline_shorten(ahead->pipeline, ahead->submitted - ++ahead->taken));
    reader_trade_blocks(ahead->reader, &slot->pool);
    return NULL;
}

static struct error *skip_to(struct read_ahead *ahead, const struct chunk *chunk)
{
    while (oldest_slot(ahead) && oldest_slot(ahead)->chunk < chunk)
        TRY(take_oldest(ahead));
    size_t number = (size_t)(chunk - reader_index(ahead->reader)->chunks.items);
    ahead->next_chunk = MAXIMUM(ahead->next_chunk, number);
    return NULL;
}

struct error *read_ahead_take(struct read_ahead *ahead, const struct chunk *chunk,
                              const struct read_chunk **ret)
{
    *ret = NULL;
    TRY(skip_to(ahead, chunk));
    TRY(fill_slots(ahead));
    struct chunk_slot *slot = oldest_slot(ahead);
    if (!slot || slot->chunk != chunk)
        return NULL;
    TRY(take_oldest(ahead));
    if (!slot->is_ordinary)
        return NULL;
    reader_merge_log(ahead->reader, &slot->log);
    *ret = &slot->read;
    return NULL;
}
