#include "record/rings/ring_source.h"

#include "base/clock.h"
#include "record/command_lines.h"
#include "record/rings/probe_messages.h"

// One thread does all the work, and wakes no other, until it has fallen so far behind.
#define MOST_LAG_ALONE (20 * NANOSECONDS_PER_MILLISECOND)
#define NEW_BINARY_URGENCY NANOSECONDS_PER_SECOND
#define MMAP2_INODE_OFFSET 48

struct error *ring_source_init(struct ring_source *source, struct feeder *feeder,
                               struct visit_queue *queue, struct runtimes *runtimes,
                               unsigned drain_count)
{
    *source = (struct ring_source){feeder, queue, runtimes};
    TRY_ALLOC(vector_resize(&source->began, drain_count));
    return NULL;
}

void ring_source_free(struct ring_source *source)
{
    VECTOR_FOR_EACH(visit, &source->visits)
        buffer_free(&visit->records);
    vector_free(&source->visits);
    vector_free(&source->began);
}

static void renumber_inode(struct binaries *binaries, const struct record *record,
                           struct buffer *records)
{
    struct mmap_record mmap = mmap_decode(record);
    uint64_t inode = binaries_inode_to_record(binaries, &mmap);
    if (inode != mmap.inode)
        buffer_patch(records, (size_t)(record->bytes.bytes - records->bytes) + MMAP2_INODE_OFFSET,
                     &inode, sizeof inode);
}

static struct error *open_early(struct ring_source *source, const struct record *record,
                                const struct visit *visit)
{
    struct mmap_record mmap = mmap_decode(record);
    bool is_new = false;
    TRY(binaries_open_early(source->feeder->recording->binaries, &mmap,
                            MAXIMUM(record->time, source->feeder->order.floor), &is_new));
    if (is_new)
        source->new_binary_at = visit->ended;
    return NULL;
}

// Appends the notes that the records call for to `made`, unless that is NULL.
static struct error *hold_records(struct ring_source *source, struct visit *given,
                                  struct buffer *made)
{
    TRY(buffer_check(&given->records));
    TRY_ALLOC(vector_push(&source->visits, *given));
    given->records = (struct buffer){0};
    struct visit *visit = vector_last(&source->visits);
    struct feeder *feeder = source->feeder;
    visit->time = MAXIMUM(visit->time, feeder->order.floor);
    for (struct cursor in = cursor_over(buffer_span(&visit->records), false); cursor_left(&in);) {
        struct span rest = {in.at, cursor_left(&in)};
        record_expect_later(rest);
        if (record_head(rest, false).type == RECORD_PROBE_FACT) {
            struct cursor fact = cursor_part(&in, record_head(rest, false).size);
            cursor_skip(&fact, RECORD_HEADER_SIZE);
            TRY(runtimes_take_fact(source->runtimes, cursor_rest(&fact)));
            continue;
        }
        struct record record;
        const char *fault = record_parse(feeder->recording->header, rest, &record);
        if (fault)
            return error_new("the kernel gave a malformed record: %s", fault);
        cursor_skip(&in, record.bytes.size);
        visit->time = MAXIMUM(visit->time, record.time);
        if (record.type == PERF_RECORD_MMAP2)
            renumber_inode(feeder->recording->binaries, &record, &visit->records);
        TRY(feeder_add(feeder, &record));
        if (source->runtimes)
            TRY(runtimes_notice(source->runtimes, &record));
        if (record.type == PERF_RECORD_MMAP || record.type == PERF_RECORD_MMAP2)
            TRY(open_early(source, &record, visit));
        if (record.type == PERF_RECORD_COMM && made && source->stores_command_lines)
            TRY(command_line_note_for(&record, made));
    }
    return NULL;
}

static struct error *hold(struct ring_source *source, struct visit *given)
{
    struct visit made = {.ended = given->ended};
    struct error *error = hold_records(source, given, &made.records);
    if (!error && source->runtimes)
        error = runtimes_catch_up(source->runtimes, &made.records);
    if (!error && made.records.size)
        error = hold_records(source, &made, NULL);
    buffer_free(&made.records);
    return error;
}

struct error *ring_source_add(struct ring_source *source, struct buffer *records)
{
    struct visit visit = {*records, .ended = clock_now(CLOCK_MONOTONIC)};
    struct error *error = hold(source, &visit);
    *records = visit.records;
    return error;
}

static void raise_floor(struct ring_source *source)
{
    uint64_t all_began = UINT64_MAX;
    VECTOR_FOR_EACH(began, &source->began)
        all_began = MINIMUM(all_began, *began);
    struct order *order = &source->feeder->order;
    VECTOR_FOR_EACH(visit, &source->visits) {
        if (visit->ended <= all_began)
            order->floor = MAXIMUM(order->floor, visit->time + 1);
    }
}

struct error *ring_source_take(struct ring_source *source, struct visit *visit)
{
    source->began.items[visit->drain] = visit->began;
    source->latest_end = visit->ended;
    TRY(hold(source, visit));
    source->queue->needs_haste = source->runtimes && runtimes_need_haste(source->runtimes);
    return NULL;
}

bool ring_source_is_urgent(const struct ring_source *source)
{
    return source->queue->needs_haste ||
           source->latest_end < source->new_binary_at + NEW_BINARY_URGENCY;
}

struct error *ring_source_release(struct ring_source *source)
{
    struct feeder *feeder = source->feeder;
    raise_floor(source);
    feeder_share_work(feeder, clock_now(CLOCK_MONOTONIC) - source->latest_end > MOST_LAG_ALONE);
    TRY(feeder_release(feeder));
    TRY(feeder_drain(feeder));
    if (source->runtimes)
        runtimes_retire(source->runtimes, feeder->done_floor);

    size_t kept = 0;
    VECTOR_FOR_EACH(held, &source->visits) {
        if (held->time < feeder->done_floor)
            visit_queue_recycle(source->queue, &held->records);
        else
            source->visits.items[kept++] = *held;
    }
    source->visits.count = kept;
    return NULL;
}
