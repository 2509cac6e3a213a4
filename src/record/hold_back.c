#include "record/hold_back.h"

#define SPARES_PER_SOURCE 2
// A buffer that a backlog blew up is not kept.
#define LARGEST_SPARE (32 * MIB)

struct error *hold_back_init(struct hold_back *hold, unsigned source_count)
{
    *hold = (struct hold_back){0};
    TRY_ALLOC(vector_resize(&hold->visit_began, source_count));
    return NULL;
}

static void batch_free(struct held_batch *batch)
{
    buffer_free(&batch->bytes);
    vector_free(&batch->waiting);
}

void hold_back_free(struct hold_back *hold)
{
    VECTOR_FOR_EACH(batch, &hold->batches)
        batch_free(batch);
    VECTOR_FOR_EACH(batch, &hold->spares)
        batch_free(batch);
    vector_free(&hold->batches);
    vector_free(&hold->spares);
    vector_free(&hold->visit_began);
}

void hold_back_note_visit(struct hold_back *hold, unsigned source, uint64_t began)
{
    hold->visit_began.items[source] = began;
}

static struct error *list_records(const struct header *header, struct held_batch *batch)
{
    struct cursor cursor = cursor_over(buffer_span(&batch->bytes), false);
    while (cursor_left(&cursor)) {
        struct record record;
        const char *fault =
            record_parse(header, (struct span){cursor.at, cursor_left(&cursor)}, &record);
        if (fault)
            return error_new("the kernel gave a malformed record: %s", fault);
        TRY_ALLOC(vector_push(&batch->waiting, record));
        batch->latest_time = MAXIMUM(batch->latest_time, record.time);
        cursor_skip(&cursor, record.bytes.size);
    }
    return NULL;
}

struct error *hold_back_add(struct hold_back *hold, const struct header *header,
                            struct buffer *bytes, uint64_t ended, struct record_list *ret)
{
    *ret = (struct record_list){0};
    TRY(buffer_check(bytes));
    if (!bytes->size)
        return NULL;
    TRY_ALLOC(vector_resize(&hold->batches, hold->batches.count + 1));
    struct held_batch spare = {0};
    if (hold->spares.count)
        spare = hold->spares.items[--hold->spares.count];
    struct held_batch *batch = vector_last(&hold->batches);
    *batch = (struct held_batch){*bytes, spare.waiting, ended};
    *bytes = spare.bytes;
    hold->held_bytes += batch->bytes.size;
    TRY(list_records(header, batch));
    *ret = batch->waiting;
    return NULL;
}

static void recycle_spent_batches(struct hold_back *hold)
{
    size_t kept = 0;
    VECTOR_FOR_EACH(batch, &hold->batches) {
        if (batch->waiting.count) {
            hold->batches.items[kept++] = *batch;
            continue;
        }
        batch->bytes.size = 0;
        if (hold->spares.count >= SPARES_PER_SOURCE * hold->visit_began.count ||
            batch->bytes.capacity > LARGEST_SPARE || !vector_push(&hold->spares, *batch))
            batch_free(batch);
    }
    hold->batches.count = kept;
}

static struct error *release_batch(struct hold_back *hold, struct held_batch *batch,
                                   struct record_list *metadata, struct record_list *others)
{
    TRY_ALLOC(vector_reserve(others, others->count + batch->waiting.count));
    TRY_ALLOC(vector_reserve(metadata, metadata->count + batch->waiting.count));
    size_t kept = 0;
    VECTOR_FOR_EACH(record, &batch->waiting) {
        if (record->time > hold->horizon) {
            batch->waiting.items[kept++] = *record;
            continue;
        }
        struct record_list *due = record_is_metadata(record->type) ? metadata : others;
        due->items[due->count++] = *record;
        hold->held_bytes -= record->bytes.size;
    }
    batch->waiting.count = kept;
    return NULL;
}

struct error *hold_back_release(struct hold_back *hold, bool everything,
                                struct record_list *metadata, struct record_list *others)
{
    recycle_spent_batches(hold);
    uint64_t all_began = UINT64_MAX;
    VECTOR_FOR_EACH(began, &hold->visit_began)
        all_began = MINIMUM(all_began, *began);
    VECTOR_FOR_EACH(batch, &hold->batches)
        if (everything || batch->ended <= all_began)
            hold->horizon = MAXIMUM(hold->horizon, batch->latest_time);
    VECTOR_FOR_EACH(batch, &hold->batches)
        TRY(release_batch(hold, batch, metadata, others));
    return NULL;
}
