#include "engine/worker/delivery.h"

#include "engine/walk_end.h"
#include "engine/worker/fast_path.h"
#include "engine/worker/preloading.h"

// Of a sample with a stack copy, this much holds the registers and the innermost frames.
#define STACK_TOP_SIZE (2 * KIB)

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
    if (!patch->event) {
        resolved->time_on_cpu = patch->period ?: resolved->weight;
        return;
    }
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
    resolved->wait_end = patch->wait_end;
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

static ALWAYS_INLINE struct error *find_stack(struct worker *worker)
{
    struct resolved_sample *resolved = &worker->resolved;
    TRY(resolver_find_stack(&worker->resolver, resolved));
    resolved->likely_end = resolved->stack_end ?: judge_walk_end(resolved);
    // --max-stack has taken the outer frames away.
    if (!resolved->stack_end && resolved->likely_end &&
        worker->resolver.options.max_stack < MAX_STACK_DEPTH)
        resolved->likely_end = STACK_END_COMPLETE;
    return NULL;
}

static ALWAYS_INLINE void count_flaws(struct worker *worker)
{
    const struct resolved_sample *resolved = &worker->resolved;
    struct sample_flaws *flaws = &worker->tally.events[resolved->sample.event->index].flaws;
    flaws->samples += 1 + resolved->repeats;
    if (worker->sink->detail >= DETAIL_PLACE && !resolved->place.symbol)
        flaws->unnamed += 1 + resolved->repeats;
    if (!resolved->likely_end)
        return;
    uint64_t count = 1 + resolved->repeats;
    flaws->stacks += count;
    flaws->cut += count * (resolved->likely_end == STACK_END_CUT);
    flaws->broken += count * (resolved->likely_end == STACK_END_BROKEN);
    flaws->without_frame_pointers +=
        count * (resolved->likely_end == STACK_END_BROKEN && !resolved->stack_end);
}

static ALWAYS_INLINE struct error *hand_to_sink(struct worker *worker)
{
    worker->tally.samples += 1 + worker->resolved.repeats;
    if (LIKELY(worker->resolved.activity == THREAD_RUNNING))
        count_flaws(worker);
    return worker->sink->sample(worker->sink, worker->index, &worker->resolved, worker->out);
}

// Takes the sample in `worker->resolved` from its place to the sink.
static ALWAYS_INLINE struct error *deliver_placed(struct worker *worker)
{
    struct resolved_sample *resolved = &worker->resolved;
    const struct filter *filter = worker->filter;
    struct sink *sink = worker->sink;
    bool is_taken = true;
    // --hide may move the place, so it comes first.
    if (UNLIKELY(filter->limits_stack)) {
        TRY(find_stack(worker));
        TRY(matcher_takes_stack(&worker->matcher, resolved, worker->resolver.frames, &is_taken));
    }
    if (filter->limits_place && is_taken)
        TRY(matcher_takes_place(&worker->matcher, &resolved->place, &is_taken));
    if (!is_taken)
        return NULL;
    if (sink->detail == DETAIL_STACK && !filter->limits_stack)
        TRY(find_stack(worker));
    if (sink->names)
        TRY(resolver_collect_names(&worker->resolver, resolved));
    return hand_to_sink(worker);
}

static struct error *deliver_prefiltered(struct worker *worker)
{
    struct frame place = resolver_locate_place(&worker->resolver, &worker->resolved.sample);
    struct bitmap_word cell =
        code_bitmap_ask(&worker->matcher.bitmap, (struct bitmap_place){place.binary, place.offset});
    bool may_be_taken = !cell.is_dropped;
    if (UNLIKELY(!cell.is_seen))
        TRY(matcher_learn_place(&worker->matcher, &place, &may_be_taken));
    if (!may_be_taken)
        return NULL;
    resolver_find_place(&worker->resolver, &worker->resolved);
    return deliver_placed(worker);
}

static struct error *takes_thread(struct worker *worker, int32_t pid, int32_t tid, const char *comm,
                                  bool *ret)
{
    *ret = filter_takes_ids(worker->filter, pid, tid);
    return *ret ? matcher_takes_comm(&worker->matcher, comm, ret) : NULL;
}

// For a sample in the kernel. The first one starts the loading of its names.
static bool should_postpone(struct worker *worker, const struct sample *sample)
{
    struct kernel_loader *loader = &worker->recording->kernel_loader;
    if (!postponed_accepts(&worker->postponed, sample->event))
        return false;
    kernel_loader_start(loader, worker->recording->pool,
                        resolver_locate_place(&worker->resolver, sample).binary);
    return loader->kernel && !loader->is_done;
}

static struct error *postpone(struct worker *worker)
{
    worker->resolved.place = resolver_locate_place(&worker->resolver, &worker->resolved.sample);
    worker->resolver.skips_kernel_names = true;
    struct error *error = worker->sink->detail == DETAIL_STACK ? find_stack(worker) : NULL;
    worker->resolver.skips_kernel_names = false;
    return error ?: postponed_add(&worker->postponed, &worker->resolved);
}

struct error *deliver_postponed(struct worker *worker)
{
    struct resolved_sample *resolved = &worker->resolved;
    worker->may_postpone = false;
    while (postponed_take(&worker->postponed, resolved)) {
        resolver_add_kernel_names(&worker->resolver, resolved);
        bool is_taken = true;
        if (worker->filter->limits_place)
            TRY(matcher_takes_place(&worker->matcher, &resolved->place, &is_taken));
        if (is_taken)
            TRY(hand_to_sink(worker));
    }
    postponed_free(&worker->postponed);
    *resolved = (struct resolved_sample){.resolver = &worker->resolver};
    return NULL;
}

// Whether the sink sees no difference between the two.
static ALWAYS_INLINE bool are_one_place(const struct sink *sink, const struct frame *a,
                                        const struct frame *b)
{
    return a->symbol == b->symbol && a->symbol && a->source == b->source && !sink->wants_offsets;
}

static struct error *deliver_region(struct worker *worker, struct region_key key,
                                    const struct sum_list *list)
{
    struct resolved_sample *resolved = &worker->resolved;
    *resolved = (struct resolved_sample){
        .sample.event = worker->header->events.items[key.event],
        .sample.time = list->first_time,
        .last_time = list->last_time,
        .comm = key.comm,
        .resolver = &worker->resolver,
    };
    VECTOR_FOR_EACH(sum, &list->sums) {
        struct frame place;
        resolver_name_place(&worker->resolver, key.binary, key.number << REGION_BITS | sum->offset,
                            (uint8_t)key.mode, &place);
        if (are_one_place(worker->sink, &place, &resolved->place)) {
            resolved->weight += sum->weight;
            resolved->repeats += sum->samples;
            continue;
        }
        if (sum > list->sums.items)
            TRY(deliver_placed(worker));
        resolved->place = place;
        resolved->weight = sum->weight;
        resolved->repeats = sum->samples - 1;
    }
    return list->sums.count ? deliver_placed(worker) : NULL;
}

struct error *deliver_sums(struct worker *worker, struct region_list regions)
{
    while (regions.count) {
        struct region_key key = regions.items[0]->key;
        TRY(sum_list_take(&worker->sum_list, &regions));
        TRY(deliver_region(worker, key, &worker->sum_list));
    }
    worker->resolved = (struct resolved_sample){.resolver = &worker->resolver};
    return NULL;
}

// Takes the decoded sample in `worker->resolved` the rest of the way.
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
    bool is_taken = true;
    if (filter->limits_thread)
        TRY(takes_thread(worker, sample->pid, sample->tid, resolved->comm, &is_taken));
    if (!is_taken)
        return NULL;

    if (UNLIKELY(resolved->activity != THREAD_RUNNING))
        resolved->place = worker->recording->wait_frames[resolved->activity];
    else if (UNLIKELY(worker->may_postpone) && sample_mode(sample) == PERF_RECORD_MISC_KERNEL &&
             should_postpone(worker, sample))
        return postpone(worker);
    else if (worker->prefilters)
        return deliver_prefiltered(worker);
    else if (worker->sink->detail >= DETAIL_PLACE || filter->limits_place || filter->limits_stack)
        resolver_find_place(resolver, resolved);
    return deliver_placed(worker);
}

// Finds the thread and the stack of the sample in `worker->resolved`, and sets `is_filtered_out`.
static struct error *resolve_unfiltered(struct worker *worker)
{
    struct resolved_sample *resolved = &worker->resolved;
    const struct sample *sample = &resolved->sample;
    struct resolver *resolver = &worker->resolver;
    resolver->time = sample->time;
    resolver->thread =
        timeline_view_thread(&worker->view, sample->pid, sample->tid, resolved->order_time);
    resolved->comm = resolver->thread->comm;
    if (resolved->activity == THREAD_RUNNING)
        resolver_find_place(resolver, resolved);
    else
        resolved->place = worker->recording->wait_frames[resolved->activity];
    TRY(find_stack(worker));
    bool is_taken = true;
    if (worker->filter->limits_stack)
        TRY(matcher_takes_stack(&worker->matcher, resolved, resolver->frames, &is_taken));
    if (worker->filter->limits_place && is_taken)
        TRY(matcher_takes_place(&worker->matcher, &resolved->place, &is_taken));
    resolved->is_filtered_out = !is_taken;
    return NULL;
}

// As deliver_sample(), for a sink that follows waits to their causes.
static struct error *deliver_unfiltered(struct worker *worker)
{
    struct resolved_sample *resolved = &worker->resolved;
    const struct sample *sample = &resolved->sample;
    const struct filter *filter = worker->filter;
    if (!time_ranges_touch(&filter->times, sample->time, sample->time))
        return NULL;
    TRY(resolve_unfiltered(worker));
    if (!resolved->comm)
        TRY_ALLOC(resolved->comm = stand_in_name(worker, sample->tid));
    bool is_taken = filter_takes_event(filter, sample->event) &&
                    filter_takes_moment(filter, sample->time, sample->cpu);
    if (is_taken)
        count_sample(worker, resolved);
    if (is_taken && filter->limits_thread)
        TRY(takes_thread(worker, sample->pid, sample->tid, resolved->comm, &is_taken));
    resolved->is_filtered_out |= !is_taken;
    worker->tally.samples += !resolved->is_filtered_out;
    if (resolved->activity == THREAD_RUNNING)
        count_flaws(worker);
    return worker->sink->sample(worker->sink, worker->index, resolved, worker->out);
}

static struct error *take_wake(struct worker *worker, const struct sched_note *note,
                               uint64_t order_time)
{
    struct resolved_sample *resolved = &worker->resolved;
    resolved->sample = (struct sample){.event = *vector_last(&worker->header->events),
                                       .misc = PERF_RECORD_MISC_KERNEL,
                                       .pid = note->pid,
                                       .tid = note->tid,
                                       .ip = span_u64(note->chain, 1),
                                       .time = note->time,
                                       .chain = note->chain};
    resolved->order_time = order_time;
    resolved->activity = THREAD_RUNNING;
    TRY(resolve_unfiltered(worker));
    if (!note->chain.size)
        resolved->depth = 0;
    resolved->sample.event = NULL;
    return worker->sink->wake(worker->sink, note, resolved, worker->out);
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
    record->time = resolved->sample.time;
    resolved->record = record;
    resolved->order_time = order_time;
    resolved->activity = THREAD_RUNNING;
    resolved->weight = MAXIMUM(resolved->sample.period, 1);
    if (UNLIKELY(patch))
        apply_patch(resolved, patch);
    struct error *error =
        UNLIKELY(worker->sink->wake) ? deliver_unfiltered(worker) : deliver_sample(worker);
    if (UNLIKELY(patch)) {
        resolved->sample.event = NULL;
        resolved->time_on_cpu = 0;
    }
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
    struct sched_note note;
    if (sched_note_decode(record, &note)) {
        if (worker->sink->wake && note.type == SCHED_NOTE_WAKE)
            return take_wake(worker, &note, order_time);
        uint64_t holds_until = note.type == SCHED_NOTE_SCOPE ? UINT64_MAX : note.time;
        if (!time_ranges_touch(&filter->times, note.time, holds_until))
            return NULL;
    }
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
    bool is_taken = true;
    if (is_filtered)
        TRY(takes_thread(worker, origin->pid, origin->tid, resolved.comm, &is_taken));
    if (!is_taken)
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
    if (record.type != PERF_RECORD_SAMPLE || !record.event)
        return;
    if (record.bytes.size > 2 * CACHE_LINE &&
        (worker->sink->detail == DETAIL_STACK || record.bytes.size > STACK_TOP_SIZE)) {
        for (size_t at = 2 * CACHE_LINE; at < MINIMUM(record.bytes.size, STACK_TOP_SIZE);
             at += CACHE_LINE)
            __builtin_prefetch(record.bytes.bytes + at);
        __builtin_prefetch(record.bytes.bytes + record.bytes.size - 2 * WORD);
    }
    resolver_expect(&worker->resolver, span_u64(record.bytes, record.event->plan.ip));
}

// For a sink without `sample`.
static struct error *pass_entries(struct worker *worker, const struct batch *batch,
                                  struct pipeline_item *item)
{
    const struct entry *entries = batch->entries.items;
    struct resolved_record unresolved = {0};
    for (size_t i = 0; i < batch->entries.count; i++) {
        const uint8_t *far =
            entries[MINIMUM(i + 2 * PREFETCH_DISTANCE, batch->entries.count - 1)].bytes;
        for (size_t line = 0; line < 3; line++)
            __builtin_prefetch(far + line * CACHE_LINE);
        // Made in place: a copy of a struct that was just written stalls the processor.
        struct record record = entry_record(&entries[i], worker->header);
        unresolved.record = &record;
        if (LIKELY(record.type == PERF_RECORD_SAMPLE)) {
            worker->tally.samples++;
            worker->tally.events[entries[i].event].samples++;
        } else {
            tally_record(&worker->tally, &record);
        }
        TRY(worker->sink->record(worker->sink, worker->index, &unresolved, worker->out));
    }
    pipeline_may_emit(item);
    return NULL;
}

static struct error *take_entries(struct worker *worker, const struct batch *batch,
                                  const struct entry *entries, size_t count,
                                  struct pipeline_item *item)
{
    for (size_t i = 0; i < count; i++) {
        if (i + 2 * PREFETCH_DISTANCE < count)
            look_ahead(worker, &entries[i + 2 * PREFETCH_DISTANCE],
                       &entries[i + PREFETCH_DISTANCE]);
        struct record record = entry_record(&entries[i], worker->header);
        const struct patch *patch =
            entries[i].patch ? &batch->patches.items[entries[i].patch - 1] : NULL;
        TRY(record.type == PERF_RECORD_SAMPLE || patch
                ? take_sample(worker, &record, entries[i].time, patch)
                : take_record(worker, &record, entries[i].time));
        pipeline_may_emit(item);
    }
    return NULL;
}

struct error *deliver_entries(struct worker *worker, const struct batch *batch,
                              struct pipeline_item *item)
{
    const entry_list *entries = &batch->entries;
    if (!worker->sink->sample)
        return pass_entries(worker, batch, item);
    if (worker->entries_to_preload) {
        worker->entries_to_preload -= MINIMUM(worker->entries_to_preload, entries->count);
        preload_binaries(worker, entries);
    }
    if (!worker->has_fast_path && !worker->lone_size)
        return take_entries(worker, batch, entries->items, entries->count, item);
    for (size_t at = 0; at < entries->count; at += FAST_PATH_LOT) {
        struct entry kept[FAST_PATH_LOT];
        size_t count = 0;
        TRY(fast_path_take(worker, entries->items + at, MINIMUM(entries->count - at, FAST_PATH_LOT),
                           kept, &count));
        TRY(take_entries(worker, batch, kept, count, item));
    }
    return NULL;
}
