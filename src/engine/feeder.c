#include "engine/feeder.h"
#include "perfdata/command_line_note.h"

// The most records in a batch, and about the most bytes of them and of their output.
#define BATCH_ENTRIES 4096
#define BATCH_BYTES (512 * KIB)
#define BATCH_OUTPUT PIPELINE_STEP_SIZE
#define FIRST_STREAM_BATCH_BYTES (BATCH_BYTES / 4) // Until it is known how much output they give.
#define EXACT_BATCH_BYTES (128 * KIB)
// Enough that one slow batch does not idle the others, and few enough to stay in the cache.
#define BATCHES_PER_JOB 5
#define MOST_BYTES_IN_FLIGHT (64 * MIB)
// Each holds a part of the output, and more would only wait for the one that emits.
#define MOST_STREAM_WORKERS 24

static struct error *run_batch(struct pipeline_steps *self, unsigned index,
                               struct pipeline_item *item)
{
    struct feeder *feeder = CONTAINER_OF(self, struct feeder, steps);
    if (!feeder->workers[index])
        TRY(worker_create(feeder->recording, feeder->sink, &feeder->dropped_code, index,
                          &feeder->workers[index]));
    struct batch *batch = &feeder->batches.items[item->slot];
    size_t room = 2 * BATCH_OUTPUT;
    if (batch->sorts_chunk)
        room = item->most_held = MOST_ROUND_OUTPUT;
    // Growing step by step would copy the output into new pages each time.
    TRY_ALLOC(!feeder->sink->emit || buffer_reserve(&item->out, room));
    return worker_run(feeder->workers[index], batch, item);
}

static struct error *emit_batch(struct pipeline_steps *self, const struct pipeline_item *item)
{
    struct feeder *feeder = CONTAINER_OF(self, struct feeder, steps);
    feeder->batches.items[item->slot].output_size += item->out.size;
    return item->out.size ? feeder->sink->emit(feeder->sink, buffer_span(&item->out)) : NULL;
}

static void adapt_batch_size(struct feeder *feeder, const struct batch *batch)
{
    if (batch->output_size > BATCH_OUTPUT / 2)
        feeder->batch_bytes = 1 + batch->input_size * BATCH_OUTPUT / batch->output_size;
    else if (2 * batch->input_size >= feeder->batch_bytes)
        feeder->batch_bytes *= 2;
    feeder->batch_bytes = MINIMUM(feeder->batch_bytes, BATCH_BYTES);
}

static void retire_batch(struct pipeline_steps *self, size_t slot)
{
    struct feeder *feeder = CONTAINER_OF(self, struct feeder, steps);
    struct batch *batch = &feeder->batches.items[slot];
    feeder->done_floor = MAXIMUM(feeder->done_floor, batch->done_floor);
    if (batch->history_before)
        timeline_retire(feeder->recording->timeline, batch->history_before);
    if (batch->chunk)
        reader_merge_log(feeder->recording->reader, &batch->chunk_log);
    adapt_batch_size(feeder, batch);
    whole_rounds_learn(&feeder->whole, batch->input_size, batch->output_size);
    arena_free(&batch->copies);
    batch->entries.count = batch->patches.count = 0;
    *batch = (struct batch){batch->entries, batch->patches};
}

static void submit_batch(struct feeder *feeder)
{
    struct batch *batch = MOVE(feeder->batch);
    if (batch)
        pipeline_submit(feeder->pipeline, batch->input_size);
}

static struct error *begin_batch(struct feeder *feeder)
{
    submit_batch(feeder);
    size_t slot = 0;
    TRY(pipeline_reserve(feeder->pipeline, &slot));
    feeder->batch = &feeder->batches.items[slot];
    return NULL;
}

static struct error *fill_batch(struct feeder *feeder, const struct entry *entries, size_t count)
{
    struct batch *batch = feeder->batch;
    if (feeder->stages) {
        for (size_t i = 0; i < count; i++)
            TRY(stage_take(feeder->stages, entries[i], batch));
        return NULL;
    }
    TRY_ALLOC(vector_reserve(&batch->entries, count));
    memcpy(batch->entries.items, entries, count * sizeof *entries);
    batch->entries.count = count;
    return NULL;
}

// Moves the entries that are placed up to `last` to the front, and returns their number.
static size_t gather_due(struct feeder *feeder, uint64_t last)
{
    struct entry *entries = feeder->entries.items;
    size_t due = 0;
    size_t later = 0;
    // Most are where they belong: the older round comes first, and the newer one last.
    size_t end = feeder->entries.count;
    while (end && entries[end - 1].time > last)
        end--;
    while (due < end && entries[due].time <= last)
        due++;
    for (size_t i = due; i < end; i++) {
        if (entries[i].time <= last)
            entries[due++] = entries[i];
        else
            feeder->scratch.items[later++] = entries[i];
    }
    if (later)
        memcpy(entries + due, feeder->scratch.items, later * sizeof *entries);
    return due;
}

// Gives the number of entries that fill the batch, and sets its size. A large batch is measured by
// some of them, since the feeder's time is dear.
static size_t measure_batch(struct feeder *feeder, const struct entry *entries, size_t most)
{
    size_t step = 1 + feeder->batch_bytes / EXACT_BATCH_BYTES * 2; // Odd, as CPUs take turns.
    size_t count = 0;
    size_t size = 0;
    for (; count < most && size < feeder->batch_bytes; count += step)
        size += MINIMUM(step, most - count) * (entries[count].size + sizeof *entries);
    feeder->batch->input_size = size;
    return MINIMUM(count, most);
}

static struct error *release_entries(struct feeder *feeder, uint64_t last)
{
    TRY_ALLOC(vector_reserve(&feeder->scratch, feeder->entries.count));
    size_t due = gather_due(feeder, last);
    if (feeder->sorts)
        entries_sort(feeder->entries.items, due, feeder->scratch.items);
    for (size_t at = 0; at < due;) {
        TRY(begin_batch(feeder));
        const struct entry *entries = feeder->entries.items + at;
        size_t count = measure_batch(feeder, entries, MINIMUM(due - at, BATCH_ENTRIES));
        TRY(fill_batch(feeder, entries, count));
        at += count;
    }
    vector_drop_front(&feeder->entries, due);
    return NULL;
}

static struct error *release_chunks(struct feeder *feeder, uint64_t last)
{
    size_t kept = 0;
    VECTOR_FOR_EACH(waiting, &feeder->chunks) {
        if (MAXIMUM(waiting->chunk->last_time, waiting->floor) > last) {
            feeder->chunks.items[kept++] = *waiting;
            continue;
        }
        if (feeder->sorts)
            TRY(release_entries(feeder, waiting->chunk->first_time));
        TRY(begin_batch(feeder));
        feeder->batch->input_size = feeder->sorts ? waiting->chunk->plain_size : 0;
        feeder->batch->chunk = waiting->chunk;
        feeder->batch->chunk_floor = waiting->floor;
        feeder->batch->sorts_chunk = feeder->sorts;
    }
    feeder->chunks.count = kept;
    return NULL;
}

// Puts all that is placed up to and including `last` in batches. The last one is left open.
static struct error *release_until(struct feeder *feeder, uint64_t last)
{
    TRY(timeline_advance(feeder->recording->timeline, last));
    TRY(release_chunks(feeder, last));
    TRY(release_entries(feeder, last));
    feeder->new_bytes = 0;
    return feeder->batch ? NULL : begin_batch(feeder);
}

struct error *feeder_release(struct feeder *feeder)
{
    if (feeder->order.floor == feeder->released_floor)
        return NULL;
    feeder->released_floor = feeder->order.floor;
    uint64_t last = feeder->order.floor - 1;
    TRY(release_until(feeder, last));
    // A record asks about the instant before its own, and a stage about its last one's.
    uint64_t oldest = feeder->chunks.count ? MINIMUM(feeder->chunks.items[0].floor, last) : last;
    feeder->batch->history_before = oldest - (oldest > 0);
    feeder->batch->done_floor = feeder->order.floor;
    submit_batch(feeder);
    return NULL;
}

struct error *feeder_drain(struct feeder *feeder)
{
    return pipeline_drain(feeder->pipeline);
}

void feeder_share_work(struct feeder *feeder, bool is_shared)
{
    unsigned most = feeder->sink->most_workers
                        ?: feeder->sink->emit ? MOST_STREAM_WORKERS
                                              : MAX_JOBS;
    pipeline_set_width(feeder->pipeline, is_shared ? most : 1);
}

struct error *feeder_take_metadata(struct feeder *feeder, const struct record *record,
                                   uint64_t time)
{
    struct command_line_note note;
    if (!feeder->sink->sample)
        return NULL;
    return record->type < RECORD_FIRST_USER_TYPE || command_line_note_decode(record, &note)
               ? timeline_add(feeder->recording->timeline, record, time)
               : binaries_take_record(feeder->recording->binaries, record);
}

// Gives the entries from `first` on their places in the order. Their records take `size` bytes.
static void place_entries(struct feeder *feeder, size_t first, size_t size)
{
    // Copies, which the stores to the entries cannot alias.
    struct order order = feeder->order;
    const entry_list entries = feeder->entries;
    size_t late = 0;
    for (size_t i = first; i < entries.count; i++) {
        late += is_late(entries.items[i].time, order.floor);
        entries.items[i].time = order_place(&order, entries.items[i].time);
    }
    feeder->order = order;
    feeder->recording->totals.late_records += order.is_timed ? late : 0;
    feeder->new_bytes += size + (entries.count - first) * sizeof(struct entry);
}

struct error *feeder_add_entries(struct feeder *feeder, const entry_list *entries, size_t size)
{
    size_t first = feeder->entries.count;
    TRY_ALLOC(vector_resize_unset(&feeder->entries, first + entries->count));
    for (size_t i = 0; i < entries->count; i++)
        feeder->entries.items[first + i] = entries->items[i];
    place_entries(feeder, first, size);
    return NULL;
}

struct error *feeder_add_samples(struct feeder *feeder, struct sample_run *run, size_t most)
{
    size_t first = feeder->entries.count;
    size_t available = run->rest.size;
    TRY_ALLOC(entries_add_samples(&feeder->entries, run, most));
    place_entries(feeder, first, available - run->rest.size);
    return NULL;
}

bool feeder_wants_chunk(const struct feeder *feeder, const struct chunk *chunk)
{
    return feeder->stages || filter_takes_chunk(&feeder->recording->filter, chunk);
}

struct error *feeder_offer_chunk(struct feeder *feeder, const struct chunk *chunk, bool *ret_taken)
{
    const struct chunk *round = whole_rounds_choose(&feeder->whole, chunk, feeder->order.floor);
    *ret_taken = true;
    if (!round && whole_rounds_hold(&feeder->whole, chunk))
        return NULL;
    chunk = round ?: chunk;
    bool is_wanted = feeder_wants_chunk(feeder, chunk);
    *ret_taken = round || !is_wanted || (feeder->order.is_timed && !feeder->sorts);
    if (!*ret_taken)
        return NULL;
    if (is_wanted)
        TRY_ALLOC(vector_push(&feeder->chunks, (struct waiting_chunk){chunk, feeder->order.floor}));
    if (feeder->order.is_timed)
        order_place(&feeder->order, chunk->last_time);
    return NULL;
}

static bool has_user_registers(const struct event *event)
{
    return event_samples(event, PERF_SAMPLE_REGS_USER);
}

struct error *feeder_begin(struct feeder *feeder, struct recording *recording, struct sink *sink)
{
    const struct header *header = recording->header;
    *feeder = (struct feeder){
        .recording = recording,
        .order = {header_has_times(header)},
        .steps = {run_batch, sink->emit ? emit_batch : NULL, retire_batch},
        .sink = sink,
    };
    if ((sink->detail == DETAIL_STACK || sink->names || recording->filter.limits_stack) &&
        header_has_event(header, has_user_registers))
        recording->architecture = unwind_architecture(header, recording->notifier);
    // Stack copies shrink on their way to the output, where other records may grow.
    feeder->batch_bytes =
        sink->emit && !recording->architecture ? FIRST_STREAM_BATCH_BYTES : BATCH_BYTES;
    TRY(stages_create(recording, sink, &feeder->stages));
    feeder->sorts =
        feeder->order.is_timed && ((sink->emit && !sink->takes_any_order) || feeder->stages);
    if (feeder->sorts && !feeder->stages && !sink->record && recording->reader)
        TRY(whole_rounds_init(&feeder->whole, reader_index(recording->reader),
                              recording_jobs(recording)));
    TRY_ALLOC(vector_resize(&feeder->batches, (size_t)recording_jobs(recording) * BATCHES_PER_JOB));
    TRY(pipeline_create(recording->pool, &feeder->steps, feeder->batches.count,
                        MOST_BYTES_IN_FLIGHT, &feeder->pipeline));
    feeder_share_work(feeder, true);
    return NULL;
}

// The workers are idle.
static struct error *name_sums(struct feeder *feeder)
{
    for (size_t i = 0; i < MAX_JOBS; i++) {
        if (feeder->workers[i])
            TRY(naming_plan_add(&feeder->naming, worker_sums(feeder->workers[i])));
    }
    TRY(naming_plan_make_batches(&feeder->naming, feeder->recording->kernel_loader.is_done));
    size_t namers = MINIMUM(feeder->naming.batches.count, recording_jobs(feeder->recording));
    for (size_t i = 0; i < namers; i++) {
        TRY(begin_batch(feeder));
        feeder->batch->naming = &feeder->naming;
    }
    submit_batch(feeder);
    return feeder_drain(feeder);
}

static struct error *finish(struct feeder *feeder)
{
    struct recording *recording = feeder->recording;
    TRY(release_until(feeder, UINT64_MAX));
    TRY(stages_finish(feeder->stages, feeder->batch));
    submit_batch(feeder);
    TRY(feeder_drain(feeder));
    TRY(name_sums(feeder));

    size_t event_count = recording->header->events.count;
    AUTO_FREE struct event_tally *events = calloc(event_count, sizeof *events);
    TRY_ALLOC(events);
    struct tally sum = {events};
    for (size_t i = 0; i < MAX_JOBS; i++) {
        if (feeder->workers[i])
            TRY(worker_finish(feeder->workers[i], &sum));
    }
    tally_conclude(&sum, event_count, &recording->totals);
    return binaries_check(recording->binaries);
}

struct error *feeder_end(struct feeder *feeder, struct error *error)
{
    error = error ?: finish(feeder);
    pipeline_destroy(feeder->pipeline);
    pool_withdraw(feeder->recording->pool, &feeder->recording->kernel_loader.task);
    for (size_t i = 0; i < MAX_JOBS; i++)
        worker_destroy(feeder->workers[i]);
    shared_bitmap_free(&feeder->dropped_code);
    VECTOR_FOR_EACH(batch, &feeder->batches) {
        vector_free(&batch->entries);
        vector_free(&batch->patches);
        arena_free(&batch->copies);
    }
    vector_free(&feeder->batches);
    vector_free(&feeder->entries);
    vector_free(&feeder->scratch);
    vector_free(&feeder->chunks);
    whole_rounds_free(&feeder->whole);
    naming_plan_free(&feeder->naming);
    stages_destroy(feeder->stages);
    return error;
}
