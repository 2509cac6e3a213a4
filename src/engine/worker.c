#include "engine/worker.h"

#include "engine/order.h"
#include "engine/resolver.h"

#define PREFETCH_DISTANCE 6
#define ENTRIES_AT_ONCE 1024
#define MOST_BYTES_ASIDE (16 * MIB)

struct worker {
    struct recording *recording;
    const struct header *header;
    const struct filter *filter;
    struct sink *sink;
    unsigned index;
    struct buffer *out;
    struct tally tally;
    struct resolver resolver;
    struct resolved_sample resolved;
    bool may_put_aside;
    struct buffer aside; // Samples, each after its place in the order and the index of its event.
    struct block_pool pool;
    struct record_stream chunk_stream;
    struct {
        int32_t tid;
        const char *name;
    } stand_in;
    struct timeline_view view;
};

struct error *worker_create(struct recording *recording, struct sink *sink, unsigned index,
                            struct worker **ret)
{
    OWNED(worker) *worker = calloc(1, sizeof *worker);
    TRY_ALLOC(worker);
    worker->recording = recording;
    worker->header = recording_header(recording);
    worker->filter = &recording->filter;
    worker->sink = sink;
    worker->index = index;
    worker->resolved.resolver = &worker->resolver;
    worker->may_put_aside = !sink->emit && sink->detail == DETAIL_PLACE && recording->jobs > 1;
    worker->pool.holds = true;
    reader_init_chunk_stream(recording->reader, &worker->chunk_stream, &worker->pool);
    TRY_ALLOC(worker->tally.events =
                  calloc(worker->header->events.count, sizeof(struct event_tally)));
    const struct input_options *input = recording->options;
    struct resolver_options options = {
        .expands_inline = sink->detail == DETAIL_STACK && sink->wants_inline && !input->no_inline,
        .finds_lines = sink->wants_lines,
        .max_stack = input->max_stack ? input->max_stack : MAX_STACK_DEPTH,
        .unwind_tables = recording->unwind_tables,
    };
    TRY(resolver_init(&worker->resolver, options));
    *ret = MOVE(worker);
    return NULL;
}

void worker_destroy(struct worker *worker)
{
    if (!worker)
        return;
    record_stream_free(&worker->chunk_stream);
    block_pool_free(&worker->pool);
    resolver_free(&worker->resolver);
    buffer_free(&worker->aside);
    free(worker->tally.events);
    free(worker);
}

const struct tally *worker_tally(const struct worker *worker)
{
    return &worker->tally;
}

// NULL without memory.
static const char *stand_in_name(struct worker *worker, int32_t tid)
{
    if (!worker->stand_in.name || worker->stand_in.tid != tid) {
        worker->stand_in.tid = tid;
        worker->stand_in.name = recording_stand_in_name(worker->recording, tid);
    }
    return worker->stand_in.name;
}

static void apply_patch(struct resolved_sample *resolved, const struct patch *patch)
{
    struct sample *sample = &resolved->sample;
    sample->event = patch->event;
    resolved->weight = sample->period = patch->period;
    resolved->activity = patch->activity;
    if (patch->counter_id)
        sample->id = patch->counter_id;
    if (patch->activity == THREAD_RUNNING)
        return;
    sample->pid = patch->wait.pid;
    sample->tid = patch->wait.tid;
    sample->cpu = patch->wait.cpu;
    sample->time = patch->wait.time;
}

static ALWAYS_INLINE void count_sample(struct worker *worker,
                                       const struct resolved_sample *resolved)
{
    if (resolved->activity != THREAD_RUNNING && !worker->recording->options->wall)
        return;
    struct event_tally *event = &worker->tally.events[resolved->sample.event->index];
    event->samples++;
    event->weight += resolved->weight;
    widen_times(&worker->tally.first_time, &worker->tally.last_time, resolved->sample.time);
}

// Takes the sample in `worker->resolved` the rest of the way.
static ALWAYS_INLINE struct error *deliver_sample(struct worker *worker)
{
    struct resolved_sample *resolved = &worker->resolved;
    const struct sample *sample = &resolved->sample;
    const struct filter *filter = worker->filter;
    if (!filter_takes_event(filter, sample->event) ||
        (filter->limits_moment && !filter_takes_moment(filter, sample->time, sample->cpu)))
        return NULL;
    count_sample(worker, resolved);

    struct resolver *resolver = &worker->resolver;
    resolver->time = sample->time;
    resolver->thread =
        timeline_view_thread(&worker->view, sample->pid, sample->tid, resolved->order_time);
    resolved->comm = resolver->thread->comm;
    if (UNLIKELY(!resolved->comm))
        TRY_ALLOC(resolved->comm = stand_in_name(worker, sample->tid));
    if (filter->limits_thread &&
        !filter_takes_thread(filter, sample->pid, sample->tid, resolved->comm))
        return NULL;

    struct sink *sink = worker->sink;
    if (UNLIKELY(resolved->activity != THREAD_RUNNING))
        resolved->place = worker->recording->wait_frames[resolved->activity];
    else if (sink->detail >= DETAIL_PLACE || filter->limits_place)
        resolver_find_place(resolver, resolved);
    if (filter->limits_place && !filter_takes_place(filter, &resolved->place))
        return NULL;
    if (sink->detail == DETAIL_STACK) {
        TRY(resolver_find_stack(resolver, resolved));
        worker->tally.stacks_by_end[resolved->stack_end]++;
    }
    worker->tally.samples++;
    worker->tally.unnamed += sink->detail >= DETAIL_PLACE && !resolved->place.symbol;
    return sink->sample(sink, worker->index, resolved, worker->out);
}

// See engine/warm_up.h. False if the decoded sample is to be done now.
static bool put_aside(struct worker *worker, uint64_t order_time)
{
    struct warm_up *warm_up = &worker->recording->warm_up;
    struct sample *sample = &worker->resolved.sample;
    if (warm_up->is_done || worker->aside.size > MOST_BYTES_ASIDE || worker->aside.failed ||
        !sample->event->plan.only_chain_follows)
        return false;
    if (!warm_up->has_begun) {
        const struct thread_state *thread =
            timeline_view_thread(&worker->view, sample->pid, sample->tid, order_time);
        const struct mapping *mapping = address_space_find(thread->kernel, sample->ip);
        if (!mapping || mapping->binary->kind != BINARY_KERNEL)
            return false;
        warm_up_begin(warm_up, mapping->binary);
    }
    if (!worker->aside.size)
        warm_up->holders++;
    buffer_u64(&worker->aside, order_time);
    buffer_u64(&worker->aside, sample->event->index);
    sample->chain.size = 0;
    return sample_encode(&worker->aside, sample->event, sample);
}

// The record of a wait that has no stack is no sample.
static struct error *take_sample(struct worker *worker, struct record *record, uint64_t order_time,
                                 const struct patch *patch)
{
    struct resolved_sample *resolved = &worker->resolved;
    if (LIKELY(record->type == PERF_RECORD_SAMPLE))
        sample_decode_over(record, &resolved->sample);
    else
        sample_clear(&resolved->sample);
    if (UNLIKELY(worker->may_put_aside) && !patch &&
        record_mode(record) == PERF_RECORD_MISC_KERNEL && put_aside(worker, order_time))
        return NULL;
    record->time = resolved->sample.time;
    resolved->record = record;
    resolved->order_time = order_time;
    resolved->activity = THREAD_RUNNING;
    resolved->weight = MAXIMUM(resolved->sample.period, 1);
    if (UNLIKELY(patch))
        apply_patch(resolved, patch);
    struct error *error = deliver_sample(worker);
    if (UNLIKELY(patch))
        resolved->sample.event = NULL;
    return error;
}

// The thread that a record is about. A synthesized one has no true origin.
static struct record_origin subject_of(const struct record *record, struct record_origin origin)
{
    if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) {
        struct mmap_record mmap = mmap_decode(record);
        return (struct record_origin){mmap.pid, mmap.tid};
    }
    if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT) {
        struct task_record task = task_decode(record);
        return (struct record_origin){task.pid, task.tid};
    }
    return origin;
}

static struct error *take_record(struct worker *worker, struct record *record, uint64_t order_time)
{
    const struct filter *filter = worker->filter;
    struct resolved_record resolved = {record, record_origin(record), order_time};
    const struct record_origin *origin = &resolved.origin;
    record->time = origin->time == UINT64_MAX ? 0 : origin->time;
    bool is_filtered = !record_is_metadata(record->type);
    if (is_filtered && !filter_takes_moment(filter, record->time, origin->cpu))
        return NULL;
    tally_record(&worker->tally, record);
    if (!worker->sink->record)
        return NULL;
    uint64_t before = order_time - (order_time > 0);
    struct record_origin subject = subject_of(record, *origin);
    resolved.comm = timeline_view_thread(&worker->view, subject.pid, subject.tid, before)->comm;
    if (!resolved.comm && record->type == PERF_RECORD_FORK)
        resolved.comm = timeline_view_thread(&worker->view, origin->pid, origin->tid, before)->comm;
    if (!resolved.comm)
        TRY_ALLOC(resolved.comm = stand_in_name(worker, subject.tid));
    if (is_filtered && !filter_takes_thread(filter, origin->pid, origin->tid, resolved.comm))
        return NULL;
    return worker->sink->record(worker->sink, worker->index, &resolved, worker->out);
}

// Starts the two loads that would stall a later entry: of its record, and then of its symbol.
static ALWAYS_INLINE void look_ahead(const struct worker *worker, const struct entry *far,
                                     const struct entry *near)
{
    __builtin_prefetch(far->bytes);
    __builtin_prefetch(far->bytes + CACHE_LINE);
    struct record record = entry_record(near, worker->header);
    if (record.type == PERF_RECORD_SAMPLE && record.event)
        resolver_expect(&worker->resolver, span_u64(record.bytes, record.event->plan.ip));
}

static struct error *run_entries(struct worker *worker, const struct batch *batch)
{
    const struct entry *entries = batch->entries.items;
    for (size_t i = 0; i < batch->entries.count; i++) {
        if (i + 2 * PREFETCH_DISTANCE < batch->entries.count)
            look_ahead(worker, &entries[i + 2 * PREFETCH_DISTANCE],
                       &entries[i + PREFETCH_DISTANCE]);
        struct record record = entry_record(&entries[i], worker->header);
        const struct patch *patch =
            entries[i].patch ? &batch->patches.items[entries[i].patch - 1] : NULL;
        TRY(record.type == PERF_RECORD_SAMPLE || patch
                ? take_sample(worker, &record, entries[i].time, patch)
                : take_record(worker, &record, entries[i].time));
    }
    return NULL;
}

// Lists some more of the chunk's records as the batch's entries: none at its end.
static struct error *read_entries(struct worker *worker, struct batch *batch)
{
    while (worker->pool.spent.first)
        block_pool_recycle(&worker->pool, block_pool_take_spent(&worker->pool));
    for (batch->entries.count = 0; batch->entries.count < ENTRIES_AT_ONCE;) {
        struct record record;
        TRY(record_stream_next(&worker->chunk_stream, &record));
        if (!record.bytes.size)
            break;
        worker->tally.late_records += is_late(record.time, batch->chunk_floor);
        // The timeline is complete only as far as the index said that the chunk goes.
        uint64_t time = MAXIMUM(MINIMUM(record.time, batch->chunk->last_time), batch->chunk_floor);
        TRY_ALLOC(entries_add(&batch->entries, &record, time));
        if (worker->pool.spent.first)
            break;
    }
    return NULL;
}

static struct error *run_chunk(struct worker *worker, struct batch *batch)
{
    const struct chunk *chunk = batch->chunk;
    worker->chunk_stream.log = &batch->chunk_log;
    record_stream_set_range(&worker->chunk_stream, chunk->offset,
                            chunk->offset + chunk->stored_size);
    do {
        TRY(read_entries(worker, batch));
        TRY(run_entries(worker, batch));
    } while (batch->entries.count);
    return NULL;
}

struct error *worker_finish(struct worker *worker)
{
    worker->may_put_aside = false;
    TRY(buffer_check(&worker->aside));
    if (!worker->aside.size)
        return NULL;
    timeline_view_refresh(&worker->view, worker->recording->timeline);
    for (struct cursor in = cursor_over(buffer_span(&worker->aside), false); cursor_left(&in);) {
        struct entry entry = {.time = cursor_u64(&in)};
        entry.event = (uint32_t)cursor_u64(&in);
        entry.bytes = in.at;
        struct record record = entry_record(&entry, worker->header);
        cursor_skip(&in, record.bytes.size);
        TRY(take_sample(worker, &record, entry.time, NULL));
    }
    buffer_free(&worker->aside);
    worker->recording->warm_up.holders--;
    return NULL;
}

struct error *worker_run(struct worker *worker, struct batch *batch)
{
    worker->out = worker->sink->emit ? &batch->out : NULL;
    if (worker->may_put_aside && worker->recording->warm_up.is_done)
        TRY(worker_finish(worker));
    timeline_view_refresh(&worker->view, worker->recording->timeline);
    TRY(batch->chunk ? run_chunk(worker, batch) : run_entries(worker, batch));
    return buffer_check(&batch->out);
}
