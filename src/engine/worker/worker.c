#include "engine/worker/worker.h"

#include "engine/order.h"
#include "engine/whole_rounds.h"
#include "engine/worker/delivery.h"
#include "engine/worker/fast_path.h"

#define ENTRIES_AT_ONCE 1024
#define PRELOADED_ENTRIES 32768

// Which of the ways around work its sink and its filter allow.
static void choose_shortcuts(struct worker *worker, bool expands_inline)
{
    const struct filter *filter = worker->filter;
    const struct sink *sink = worker->sink;
    bool takes_every_thread = !filter->limits_moment && !filter->limits_thread;
    worker->prefilters = filter->terms.kinds & TERM_BIT(TERM_SYMBOL) && !filter->limits_stack;
    bool may_sum = sink->takes_sums && !filter->limits_stack;
    bool may_be_fast = !filter->limits_thread && !sink->wake;
    worker->has_fast_path =
        may_be_fast && (worker->prefilters || (may_sum && sink->detail < DETAIL_STACK));
    if (may_be_fast && may_sum && !worker->has_fast_path)
        worker->lone_size = size_with_lone_frame(worker->header);
    // With inline frames, the other threads have debug sections to load meanwhile.
    worker->may_postpone = !timeline_keeps_command_lines(worker->recording->timeline) &&
                           !sink->emit && sink->detail >= DETAIL_PLACE && !expands_inline &&
                           !filter->limits_stack &&
                           (!worker->prefilters || filter->terms.may_name_kernel);
    bool names_every_place = sink->detail >= DETAIL_PLACE && takes_every_thread &&
                             !filter->skips_event && !worker->prefilters;
    if (names_every_place && !worker->has_fast_path && recording_jobs(worker->recording) > 1)
        worker->entries_to_preload = PRELOADED_ENTRIES;
}

struct error *worker_create(struct recording *recording, struct sink *sink,
                            struct shared_bitmap *dropped_code, unsigned index, struct worker **ret)
{
    OWNED(worker) *worker = calloc(1, sizeof *worker);
    TRY_ALLOC(worker);
    worker->recording = recording;
    worker->header = recording_header(recording);
    worker->filter = &recording->filter;
    worker->sink = sink;
    worker->index = index;
    worker->resolved.resolver = &worker->resolver;
    worker->pool.holds = true;
    if (recording->reader)
        reader_init_chunk_stream(recording->reader, &worker->chunk_stream, &worker->pool);
    TRY_ALLOC(worker->tally.events =
                  calloc(worker->header->events.count, sizeof(struct event_tally)));
    const struct input_options *input = recording->options;
    bool expands_inline = sink->detail == DETAIL_STACK && sink->wants_inline && !input->no_inline;
    choose_shortcuts(worker, expands_inline);
    struct resolver_options options = {
        .expands_inline = expands_inline,
        .finds_lines = sink->wants_lines,
        .max_stack = input->max_stack ? input->max_stack : MAX_STACK_DEPTH,
        .architecture = recording->architecture,
        .collects_names = sink->names != NULL,
        .keeps_strays_apart = sink->takes_strays_apart && !worker->filter->limits_stack,
        .shares_frames = !worker->filter->limits_stack,
        .runtimes = sink->runtimes,
        .worker = index,
    };
    worker->matcher =
        (struct matcher){&recording->filter.terms, options.expands_inline, options.max_stack};
    worker->matcher.bitmap.shared = dropped_code;
    // Patterns see the same frames, whatever the sink wants of them.
    if (worker->filter->limits_stack) {
        options.expands_inline = !input->no_inline;
        options.max_stack = MAX_STACK_DEPTH;
    }
    TRY(resolver_init(&worker->resolver, options));
    *ret = MOVE(worker);
    return NULL;
}

void worker_destroy(struct worker *worker)
{
    if (!worker)
        return;
    record_stream_free(&worker->chunk_stream);
    vector_free(&worker->entries);
    block_pool_free(&worker->pool);
    resolver_free(&worker->resolver);
    matcher_free(&worker->matcher);
    postponed_free(&worker->postponed);
    address_sums_free(&worker->sums);
    sum_list_free(&worker->sum_list);
    free(worker->tally.events);
    free(worker);
}

static bool has_read_enough(const struct worker *worker, const struct batch *batch)
{
    // Only a false index makes a chunk that must be sorted come in parts.
    if (batch->sorts_chunk)
        return worker->pool.spent_bytes > 4 * LARGEST_WHOLE_ROUND;
    return worker->entries.count >= ENTRIES_AT_ONCE || worker->pool.spent.first;
}

// Lists some more of the chunk's records: none at its end.
static struct error *read_entries(struct worker *worker, const struct batch *batch)
{
    entry_list *entries = &worker->entries;
    while (worker->pool.spent.first)
        block_pool_recycle(&worker->pool, block_pool_take_spent(&worker->pool));
    entries->count = 0;
    for (size_t size = 1; size && !has_read_enough(worker, batch);)
        TRY(entries_read(entries, &worker->chunk_stream,
                         ENTRIES_AT_ONCE - entries->count % ENTRIES_AT_ONCE, &size));
    VECTOR_FOR_EACH(entry, entries) {
        worker->tally.late_records += is_late(entry->time, batch->chunk_floor);
        // The timeline is complete only as far as the index said that the chunk goes.
        entry->time = MAXIMUM(MINIMUM(entry->time, batch->chunk->last_time), batch->chunk_floor);
    }
    if (batch->sorts_chunk && entries->count) {
        TRY_ALLOC(vector_reserve(entries, 2 * entries->count));
        entries_sort(entries->items, entries->count, entries->items + entries->count);
    }
    return NULL;
}

static struct error *run_chunk(struct worker *worker, struct batch *batch,
                               struct pipeline_item *item)
{
    const struct chunk *chunk = batch->chunk;
    worker->chunk_stream.log = &batch->chunk_log;
    record_stream_set_range(&worker->chunk_stream, chunk->offset,
                            chunk->offset + chunk->stored_size);
    record_stream_reuse_memory(&worker->chunk_stream);
    do {
        TRY(read_entries(worker, batch));
        TRY(deliver_entries(worker, &(struct batch){worker->entries}, item));
    } while (worker->entries.count);
    return NULL;
}

struct region_list worker_sums(const struct worker *worker)
{
    return (struct region_list){worker->sums.regions.items, worker->sums.regions.count};
}

static struct error *name_sums(struct worker *worker, struct naming_plan *plan)
{
    struct naming_task *task = NULL;
    for (struct region_list regions; (regions = naming_plan_next(plan, &task)).count;)
        TRY(deliver_sums(worker, regions));
    return NULL;
}

struct error *worker_run(struct worker *worker, struct batch *batch, struct pipeline_item *item)
{
    worker->out = worker->sink->emit ? &item->out : NULL;
    if (worker->may_postpone && worker->recording->kernel_loader.is_done)
        TRY(deliver_postponed(worker));
    if (batch->naming)
        return name_sums(worker, batch->naming);
    if (address_sums_are_full(&worker->sums)) {
        TRY(deliver_sums(worker, worker_sums(worker)));
        address_sums_free(&worker->sums);
    }
    timeline_view_refresh(&worker->view, worker->recording->timeline);
    if (worker->prefilters)
        code_bitmap_close_windows(&worker->matcher.bitmap);
    resolver_refresh(&worker->resolver, worker->sink->names);
    return batch->chunk ? run_chunk(worker, batch, item) : deliver_entries(worker, batch, item);
}

struct error *worker_finish(struct worker *worker, struct tally *sum)
{
    TRY(deliver_postponed(worker));
    TRY(matcher_finish(&worker->matcher));
    tally_merge(sum, &worker->tally, worker->header->events.count);
    return NULL;
}
