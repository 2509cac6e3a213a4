// Joins a sample's kernel frames with its user frames, where the kernel defers those until the
// thread returns to user space.
#include "engine/stages/stage.h"

#define WORD sizeof(uint64_t)
// A thread that stays in the kernel this long has its samples delivered without user frames.
#define MOST_DEFERRED_BYTES (16 * MIB)

// One thread's samples that wait for their user frames.
struct deferral {
    uint64_t cookie;
    struct buffer samples; // Each record follows the u32 index of its event.
};

DEFINE_MAP(deferrals, int32_t, struct deferral, hash_u64, EQUAL_VALUES)

struct deferred_chains {
    struct stage stage;
    const struct header *header;
    uint64_t now;
    struct deferrals deferrals;
    struct buffer chain, joined;
};

// The sample with `frames` in place of its marker and cookie, or as it is if they do not fit.
static struct span join_chain(struct deferred_chains *stage, const struct record *record,
                              struct span frames)
{
    struct sample sample;
    sample_decode(record, &sample);
    stage->chain.size = stage->joined.size = 0;
    buffer_append(&stage->chain, sample.chain.bytes, sample.chain.size - 2 * WORD);
    buffer_u64(&stage->chain, PERF_CONTEXT_USER);
    buffer_append_span(&stage->chain, frames);
    sample.chain = buffer_span(&stage->chain);
    return sample_encode(&stage->joined, record->event, &sample) ? buffer_span(&stage->joined)
                                                                 : record->bytes;
}

static struct error *end_deferral(struct deferred_chains *stage, int32_t tid, struct span frames,
                                  struct batch *batch)
{
    struct deferral *deferral = deferrals_find(&stage->deferrals, tid);
    if (!deferral)
        return NULL;
    SCOPED(buffer_free) struct buffer samples = deferral->samples;
    deferrals_remove(&stage->deferrals, tid);
    for (struct cursor in = cursor_over(buffer_span(&samples), false); cursor_left(&in);) {
        struct entry entry = {.time = stage->now, .event = (uint16_t)cursor_u32(&in)};
        entry.bytes = in.at;
        struct record record = entry_record(&entry, stage->header);
        cursor_skip(&in, record.bytes.size);
        struct span bytes = frames.size ? join_chain(stage, &record, frames) : record.bytes;
        TRY_ALLOC(!stage->chain.failed && !stage->joined.failed);
        TRY_ALLOC(entry.bytes = arena_copy(&batch->copies, bytes.bytes, bytes.size));
        TRY(stage_take(stage->stage.next, entry, batch));
    }
    return NULL;
}

static struct error *take_sample(struct deferred_chains *stage, struct entry entry,
                                 const struct record *record, struct batch *batch)
{
    struct sample sample;
    sample_decode(record, &sample);
    size_t length = sample.chain.size / WORD;
    bool is_deferred = span_u64(sample.chain, length - 2) == CONTEXT_USER_DEFERRED;
    uint64_t cookie = span_u64(sample.chain, length - 1);
    if (!is_deferred)
        return stage_take(stage->stage.next, entry, batch);
    struct deferral *deferral = deferrals_find(&stage->deferrals, sample.tid);
    if (deferral && (deferral->cookie != cookie || deferral->samples.size > MOST_DEFERRED_BYTES))
        TRY(end_deferral(stage, sample.tid, (struct span){0}, batch));
    TRY_ALLOC(deferral = deferrals_insert(&stage->deferrals, sample.tid, NULL));
    deferral->cookie = cookie;
    buffer_u32(&deferral->samples, entry.event);
    buffer_append_span(&deferral->samples, record->bytes);
    return buffer_check(&deferral->samples);
}

static struct error *take_user_frames(struct deferred_chains *stage, const struct record *record,
                                      struct batch *batch)
{
    struct cursor body = record_body(record);
    uint64_t cookie = cursor_u64(&body);
    struct span frames = cursor_array(&body, cursor_u64(&body), WORD);
    int32_t tid = record_origin(record).tid;
    const struct deferral *deferral = deferrals_find(&stage->deferrals, tid);
    return deferral && deferral->cookie == cookie ? end_deferral(stage, tid, frames, batch) : NULL;
}

static struct error *take(struct stage *self, struct entry entry, struct batch *batch)
{
    struct deferred_chains *stage = CONTAINER_OF(self, struct deferred_chains, stage);
    stage->now = entry.time;
    struct record record = entry_record(&entry, stage->header);
    if (record.type == PERF_RECORD_SAMPLE)
        return take_sample(stage, entry, &record, batch);
    if (record.type == RECORD_CALLCHAIN_DEFERRED)
        TRY(take_user_frames(stage, &record, batch));
    if (record.type == PERF_RECORD_EXIT)
        TRY(end_deferral(stage, task_decode(&record).tid, (struct span){0}, batch));
    return stage_take(self->next, entry, batch);
}

static struct error *finish(struct stage *self, struct batch *batch)
{
    struct deferred_chains *stage = CONTAINER_OF(self, struct deferred_chains, stage);
    SCOPED_VECTOR(int32_t) tids = {0};
    MAP_FOR_EACH(slot, &stage->deferrals)
        TRY_ALLOC(vector_push(&tids, slot->key));
    TRY_ALLOC(sort_tids(tids.items, tids.count));
    VECTOR_FOR_EACH(tid, &tids)
        TRY(end_deferral(stage, *tid, (struct span){0}, batch));
    return NULL;
}

static void destroy(struct stage *self)
{
    struct deferred_chains *stage = CONTAINER_OF(self, struct deferred_chains, stage);
    MAP_FOR_EACH(slot, &stage->deferrals)
        buffer_free(&slot->value.samples);
    deferrals_free(&stage->deferrals);
    buffer_free(&stage->chain);
    buffer_free(&stage->joined);
    free(stage);
}

struct error *deferred_chains_create(struct recording *recording, const struct sink *sink,
                                     struct stage **ret)
{
    if (sink->detail != DETAIL_STACK || !header_has_event(recording->header, event_defers_chains))
        return NULL;
    struct deferred_chains *stage = malloc(sizeof *stage);
    TRY_ALLOC(stage);
    *stage = (struct deferred_chains){{take, finish, destroy}, recording->header};
    *ret = &stage->stage;
    return NULL;
}
