#include "engine/worker/fast_path.h"

#include "perfdata/callchain.h"

// The loop is short, so it looks further ahead than others do.
#define LOOKAHEAD (4 * PREFETCH_DISTANCE)

// What neighbouring samples mostly share: their event, their thread and what that has mapped.
struct thread_run {
    const struct event *event;
    uint64_t ids;
    uint64_t from, duration;
    const char *comm;
    const struct address_space *user, *kernel;
};

struct lot {
    const struct entry *next, *end;
    struct entry *kept;              // Where the next goes.
    struct pending_address *pending; // Likewise.
};

static ALWAYS_INLINE bool is_unpatched_sample(const struct worker *worker,
                                              const struct entry *entry)
{
    return !entry->patch && entry_record(entry, worker->header).type == PERF_RECORD_SAMPLE;
}

static struct thread_run begin_run(struct worker *worker, const struct event *event,
                                   const struct entry *entry)
{
    struct record record = entry_record(entry, worker->header);
    uint16_t tid_word = event->plan.tid;
    struct record_origin origin =
        origin_at(record.bytes, tid_word, PLAN_ABSENT, PLAN_ABSENT, PLAN_ABSENT);
    const struct timeline_answer *thread =
        timeline_view_answer(&worker->view, origin.pid, origin.tid, entry->time);
    return (struct thread_run){
        .event = event,
        .ids = span_u64(record.bytes, tid_word),
        .from = thread->from,
        .duration = thread->until - thread->from,
        .comm = thread->state.comm,
        .user = thread->state.user,
        .kernel = thread->state.kernel,
    };
}

static bool is_in_moment(const struct filter *filter, const struct record *record)
{
    struct record_origin origin = record_origin(record);
    return filter_takes_moment(filter, origin.time, origin.cpu);
}

// What the loop reads of a sample.
struct brief_sample {
    const struct address_space *space;
    uint64_t address, time, weight;
    uint8_t mode;
};

// False if the sample must go the usual way, which is also where a lack of memory is told.
static ALWAYS_INLINE bool sum_sample(struct worker *worker, const struct thread_run *run,
                                     struct brief_sample sample, struct lot *lot)
{
    const struct likely_mapping *mapping =
        resolver_find_mapping(&worker->resolver, sample.space, sample.address);
    // What an address of JIT code is called depends on the time.
    if (UNLIKELY(!run->comm || !sample.space || mapping->is_jit))
        return false;
    uint64_t offset = sample.address - mapping->bias;
    struct summed_region *region = address_sums_region(
        &worker->sums, (struct region_key){mapping->binary, offset >> REGION_BITS, run->comm,
                                           run->event->index, sample.mode});
    if (UNLIKELY(!region))
        return false;
    region->first_time = MINIMUM(region->first_time, sample.time);
    region->last_time = MAXIMUM(region->last_time, sample.time);
    *lot->pending++ = address_to_sum(region, offset, sample.weight);
    return true;
}

// The chain's length, a marker and the address.
#define LONE_CHAIN_WORDS 3

static bool may_have_lone_frames(const struct event *event)
{
    return event_samples(event, PERF_SAMPLE_CALLCHAIN) && event->plan.only_chain_follows;
}

size_t size_with_lone_frame(const struct header *header)
{
    VECTOR_FOR_EACH(event, &header->events) {
        if (may_have_lone_frames(*event))
            return ((size_t)(*event)->plan.fixed_words + LONE_CHAIN_WORDS) * WORD;
    }
    return 0;
}

static ALWAYS_INLINE bool has_lone_frame(const struct decoding_plan *plan, struct span record,
                                         struct brief_sample sample)
{
    size_t chain = plan->fixed_words;
    return sample.mode == PERF_RECORD_MISC_USER &&
           span_u64(record, chain) == LONE_CHAIN_WORDS - 1 &&
           span_u64(record, chain + 1) == (uint64_t)PERF_CONTEXT_USER &&
           span_u64(record, chain + 2) == sample.address && !chain_is_marker(sample.address);
}

enum fast_work {
    FAST_DROP,
    FAST_SUM,
    FAST_SUM_LONE_FRAMES,
};

// Stops at the first entry that is not of the run. Returns the number of those before it.
static ALWAYS_INLINE size_t take_run(struct worker *worker, const struct thread_run run,
                                     struct lot *lot, enum fast_work work)
{
    // Copies, which the stores to the entries cannot alias.
    const struct decoding_plan plan = run.event->plan;
    const uint32_t event = run.event->index;
    const bool limits_moment = worker->filter->limits_moment;
    struct lot own = *lot;
    uint64_t earliest = UINT64_MAX; // Less 1, so that 0, which is no time, comes last.
    uint64_t latest = 0;
    uint64_t total = 0;
    for (; own.next < own.end && own.next->event == event && is_unpatched_sample(worker, own.next);
         own.next++) {
        if (own.end - own.next > LOOKAHEAD) {
            __builtin_prefetch(own.next[LOOKAHEAD].bytes);
            __builtin_prefetch(own.next[LOOKAHEAD].bytes + CACHE_LINE / 2);
        }
        struct record record = entry_record(own.next, worker->header);
        if (span_u64(record.bytes, plan.tid) != run.ids ||
            own.next->time - run.from >= run.duration)
            break;
        // A guest's samples go the usual way, since nothing is mapped in the empty space.
        struct brief_sample sample = {.address = span_u64(record.bytes, plan.ip),
                                      .time = span_u64(record.bytes, plan.time),
                                      .weight = MAXIMUM(period_at(record.bytes, run.event), 1),
                                      .mode = record.misc & PERF_RECORD_MISC_CPUMODE_MASK};
        sample.space = sample.mode == PERF_RECORD_MISC_USER     ? run.user
                       : sample.mode == PERF_RECORD_MISC_KERNEL ? run.kernel
                                                                : NULL;
        bool is_done =
            (LIKELY(!limits_moment) || is_in_moment(worker->filter, &record)) &&
            (work != FAST_SUM_LONE_FRAMES || has_lone_frame(&plan, record.bytes, sample)) &&
            (work != FAST_DROP
                 ? sum_sample(worker, &run, sample, &own)
                 : code_bitmap_drops(&worker->matcher.bitmap, sample.space, sample.address));
        if (UNLIKELY(!is_done)) {
            *own.kept++ = *own.next;
            continue;
        }
        total += sample.weight;
        earliest = MINIMUM(earliest, sample.time - 1);
        latest = MAXIMUM(latest, sample.time);
    }
    size_t count = (size_t)(own.next - lot->next);
    struct tally *tally = &worker->tally;
    tally->events[event].samples += count - (size_t)(own.kept - lot->kept);
    tally->events[event].weight += total;
    widen_times(&tally->first_time, &tally->last_time, earliest + 1);
    widen_times(&tally->first_time, &tally->last_time, latest);
    *lot = own;
    return count;
}

// False if it took none. Each kind of work gets a loop of its own.
static bool take_next_run(struct worker *worker, struct lot *lot)
{
    if (!is_unpatched_sample(worker, lot->next))
        return false;
    const struct event *event = worker->header->events.items[lot->next->event];
    if (!filter_takes_event(worker->filter, event) ||
        (worker->lone_size && !may_have_lone_frames(event)))
        return false;
    struct thread_run run = begin_run(worker, event, lot->next);
    if (worker->prefilters)
        return take_run(worker, run, lot, FAST_DROP);
    return worker->lone_size ? take_run(worker, run, lot, FAST_SUM_LONE_FRAMES)
                             : take_run(worker, run, lot, FAST_SUM);
}

// The kernel's names are then ready by the time that the sums are named.
static void load_kernel_if_met(struct worker *worker, size_t first_region)
{
    for (size_t i = first_region; i < worker->sums.regions.count; i++)
        kernel_loader_start(&worker->recording->kernel_loader, worker->recording->pool,
                            worker->sums.regions.items[i]->key.binary);
}

static struct error *take_lot(struct worker *worker, const struct entry *entries, size_t count,
                              struct entry *kept, size_t *ret_kept_count)
{
    struct lot lot = {entries, entries + count, kept, worker->sums.pending};
    size_t known_regions = worker->sums.regions.count;
    while (lot.next < lot.end) {
        if (!take_next_run(worker, &lot))
            *lot.kept++ = *lot.next++;
    }
    *ret_kept_count = (size_t)(lot.kept - kept);
    load_kernel_if_met(worker, known_regions);
    return address_sums_add_pending(&worker->sums, (size_t)(lot.pending - worker->sums.pending));
}

// The sizes tell the samples apart without a look at their records.
static struct error *sum_lone_frames(struct worker *worker, const struct entry *entries,
                                     size_t count, struct entry *kept, size_t *ret_kept_count)
{
    struct entry likely[FAST_PATH_LOT];
    size_t likely_count = 0;
    size_t other_count = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_likely = entries[i].size == worker->lone_size;
        likely[likely_count] = kept[other_count] = entries[i];
        likely_count += is_likely;
        other_count += !is_likely;
    }
    TRY(take_lot(worker, likely, likely_count, kept + other_count, ret_kept_count));
    *ret_kept_count += other_count;
    return NULL;
}

struct error *fast_path_take(struct worker *worker, const struct entry *entries, size_t count,
                             struct entry *kept, size_t *ret_kept_count)
{
    return worker->lone_size ? sum_lone_frames(worker, entries, count, kept, ret_kept_count)
                             : take_lot(worker, entries, count, kept, ret_kept_count);
}
