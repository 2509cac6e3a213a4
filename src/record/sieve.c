#include "record/sieve.h"

#include "base/clock.h"
#include "perfdata/sample.h"

// Of a thread's wait samples, the last in each such step of time is kept. That is the wait which
// reaches into the next step, so a long wait always keeps its stack, and a short one has a chance
// in proportion to its length.
#define WAIT_STEP NANOSECONDS_PER_MILLISECOND
// Threads end and their ids are reused, so the choice among a thread's counters is made anew.
#define CHOICE_LIFETIME NANOSECONDS_PER_SECOND

struct kept_record {
    uint64_t position;
    const struct roster_entry *counter; // NULL if it does not matter.
    uint32_t weight;                    // How many samples it stands for; 0 if it is dropped.
};

struct latest_wait {
    size_t index; // In `kept`.
    uint64_t step;
};

DEFINE_MAP(latest_waits, uint32_t, struct latest_wait, hash_u64, EQUAL_VALUES)
DEFINE_MAP(chosen_counters, uint64_t, const struct roster_entry *, hash_u64, EQUAL_VALUES)

struct sieve {
    const struct roster *roster;
    struct sieve_totals totals;
    VECTOR(struct kept_record) kept;
    struct latest_waits waits;     // By thread.
    struct chosen_counters chosen; // By event and thread.
    uint64_t chosen_since;
    struct buffer scratch;
};

struct error *sieve_create(const struct roster *roster, struct sieve **ret)
{
    TRY_ALLOC(*ret = calloc(1, sizeof **ret));
    (*ret)->roster = roster;
    return NULL;
}

void sieve_destroy(struct sieve *sieve)
{
    if (!sieve)
        return;
    vector_free(&sieve->kept);
    latest_waits_free(&sieve->waits);
    chosen_counters_free(&sieve->chosen);
    buffer_free(&sieve->scratch);
    free(sieve);
}

const struct sieve_totals *sieve_totals(const struct sieve *sieve)
{
    return &sieve->totals;
}

static uint64_t word_of(const struct ring *ring, uint64_t position, size_t index)
{
    return ring_word(ring, position + index * sizeof(uint64_t));
}

// Where a record has its IDENTIFIER, in words.
static size_t identifier_place(struct perf_event_header header)
{
    return header.type == PERF_RECORD_SAMPLE ? 1 : header.size / sizeof(uint64_t) - 1;
}

static uint32_t thread_of(const struct ring *ring, const struct kept_record *record,
                          struct perf_event_header header)
{
    const struct decoding_plan *plan = &record->counter->event->plan;
    size_t place = header.type == PERF_RECORD_SAMPLE
                       ? plan->tid
                       : header.size / sizeof(uint64_t) - plan->trailer_words + plan->trailer_tid;
    uint64_t word = word_of(ring, record->position, place);
    uint32_t pid_and_tid[2];
    memcpy(pid_and_tid, &word, sizeof word);
    return pid_and_tid[1];
}

// True if the record tells of a loss.
static bool count_loss(struct sieve *sieve, const struct ring *ring, uint64_t position,
                       uint32_t type)
{
    if (type == PERF_RECORD_LOST)
        sieve->totals.overflowed += word_of(ring, position, 2);
    else if (type == PERF_RECORD_LOST_SAMPLES)
        sieve->totals.dropped += word_of(ring, position, 1);
    else if (type == PERF_RECORD_THROTTLE)
        sieve->totals.throttles++;
    else
        return false;
    return true;
}

static struct error *drop_if_second(struct sieve *sieve, uint32_t tid, struct kept_record *record)
{
    const struct roster_entry **chosen =
        chosen_counters_insert(&sieve->chosen, (uint64_t)record->counter->spec << 32 | tid, NULL);
    TRY_ALLOC(chosen);
    if (!*chosen)
        *chosen = record->counter;
    record->weight = *chosen == record->counter;
    return NULL;
}

static struct error *supersede_wait(struct sieve *sieve, const struct ring *ring, uint32_t tid,
                                    struct kept_record *record)
{
    uint64_t step = word_of(ring, record->position, record->counter->event->plan.time) / WAIT_STEP;
    struct latest_wait *latest = latest_waits_insert(&sieve->waits, tid, NULL);
    TRY_ALLOC(latest);
    if (latest->step == step) {
        record->weight += sieve->kept.items[latest->index].weight;
        sieve->kept.items[latest->index].weight = 0;
    }
    *latest = (struct latest_wait){sieve->kept.count, step};
    sieve->totals.wait_samples++;
    return NULL;
}

static struct error *judge(struct sieve *sieve, const struct ring *ring, uint64_t position,
                           struct perf_event_header header)
{
    const struct roster *roster = sieve->roster;
    struct kept_record record = {.position = position, .weight = 1};
    bool is_loss = count_loss(sieve, ring, position, header.type);
    bool is_sample = header.type == PERF_RECORD_SAMPLE;
    if (roster->has_overlap || roster->shares_ids || (roster->has_waits && is_sample))
        record.counter = roster_entries_find(&roster->entries,
                                             word_of(ring, position, identifier_place(header)));
    if (record.counter && !is_loss) {
        uint32_t tid = thread_of(ring, &record, header);
        if (roster->has_overlap)
            TRY(drop_if_second(sieve, tid, &record));
        if (record.weight && is_sample && record.counter->takes_waits)
            TRY(supersede_wait(sieve, ring, tid, &record));
    }
    TRY_ALLOC(vector_push(&sieve->kept, record));
    return NULL;
}

// The kernel sets aside the whole size of a stack copy, however little of it the stack fills.
static void copy_trimmed(const struct sieve *sieve, struct span bytes, struct buffer *out)
{
    struct record record;
    struct sample sample;
    if (record_parse(&sieve->roster->header, bytes, &record) || !sample_decode(&record, &sample) ||
        !sample_encode(out, record.event, &sample))
        buffer_append_span(out, bytes);
}

static void patch_word(struct buffer *out, size_t start, size_t index, uint64_t value)
{
    buffer_patch(out, start + index * sizeof value, &value, sizeof value);
}

static struct error *copy_record(struct sieve *sieve, const struct ring *ring,
                                 const struct kept_record *record, struct buffer *out)
{
    struct perf_event_header header = ring_header(ring, record->position);
    size_t start = out->size;
    if (header.type == PERF_RECORD_SAMPLE && sieve->roster->has_stack_copies) {
        struct span bytes = ring_view(ring, record->position, header.size, &sieve->scratch);
        TRY_ALLOC(bytes.size);
        copy_trimmed(sieve, bytes, out);
    } else {
        ring_copy(ring, record->position, header.size, out);
    }
    TRY(buffer_check(out));
    const struct roster_entry *counter = record->counter;
    if (!counter)
        return NULL;
    patch_word(out, start, identifier_place(header), counter->written_id);
    if (header.type == PERF_RECORD_LOST)
        patch_word(out, start, 1, counter->written_id);
    if (record->weight > 1)
        patch_word(out, start, counter->event->plan.period, record->weight);
    return NULL;
}

struct error *sieve_drain(struct sieve *sieve, struct ring *ring, uint64_t now, struct buffer *out)
{
    const struct roster *roster = sieve->roster;
    bool keeps_all = !roster->has_stack_copies && !roster->has_waits && !roster->has_overlap &&
                     !roster->shares_ids;
    sieve->kept.count = 0;
    latest_waits_clear(&sieve->waits);
    if (now - sieve->chosen_since > CHOICE_LIFETIME) {
        chosen_counters_clear(&sieve->chosen);
        sieve->chosen_since = now;
    }
    struct ring_window unread = ring_unread(ring);
    sieve->totals.times_full += unread.end - unread.start > ring->size / 2;
    if (keeps_all)
        ring_copy(ring, unread.start, unread.end - unread.start, out);
    for (uint64_t position = unread.start; position < unread.end;) {
        struct perf_event_header header = ring_header(ring, position);
        if (header.size < sizeof header || header.size > unread.end - position)
            return error_new("the ring of CPU %u holds a malformed record", ring->cpu);
        if (keeps_all)
            count_loss(sieve, ring, position, header.type);
        else
            TRY(judge(sieve, ring, position, header));
        position += header.size;
    }
    VECTOR_FOR_EACH(record, &sieve->kept) {
        if (record->weight)
            TRY(copy_record(sieve, ring, record, out));
    }
    ring_consume(ring, unread.end);
    return buffer_check(out);
}
