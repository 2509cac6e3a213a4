#include "record/sequencer.h"

#include "base/clock.h"
#include "kernel/snapshot.h"

// With the hold-back before it, this keeps what a kill can cost well under a second.
#define LONGEST_ROUND (400 * NANOSECONDS_PER_MILLISECOND)
// Rounds are at most this share of a limit on size, so that the limit is not passed by much.
#define ROUNDS_WITHIN_LIMIT 4
// A record is in a source's first batch after it, and is released by the second after that.
#define BATCHES_UNTIL_RELEASED 3

struct sequencer {
    struct sequencer_surroundings around;
    pthread_t thread;
    atomic_uint_fast64_t end_asked_at;

    struct parcel parcel;
    size_t round_target;
    uint64_t round_began, file_began, part_began;
    uint64_t files_ended;
    size_t part_bytes;
    uint64_t end_seen_at;           // The last request that was taken up.
    bool is_ending;                 // It is being waited out.
    VECTOR(unsigned) batches_since; // By source.
};

static size_t choose_round_target(const struct output_settings *settings)
{
    const uint64_t limits[] = {settings->file_extent.bytes, settings->most_bytes};
    size_t target = ROUND_TARGET_SIZE;
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        if (limits[i])
            target = MINIMUM(target, limits[i] / ROUNDS_WITHIN_LIMIT + 1);
    }
    return target;
}

// True once all from before a request to end the file has been released.
static bool request_is_ripe(struct sequencer *sequencer, const struct batch *batch)
{
    uint64_t asked_at = atomic_load(&sequencer->end_asked_at);
    if (!sequencer->is_ending && asked_at != sequencer->end_seen_at) {
        sequencer->is_ending = true;
        sequencer->end_seen_at = asked_at;
        VECTOR_FOR_EACH(count, &sequencer->batches_since)
            *count = 0;
    }
    if (!sequencer->is_ending || batch->began < sequencer->end_seen_at)
        return false;
    sequencer->batches_since.items[batch->source]++;
    VECTOR_FOR_EACH(count, &sequencer->batches_since) {
        if (*count < BATCHES_UNTIL_RELEASED)
            return false;
    }
    sequencer->is_ending = false;
    return true;
}

static bool file_is_due(struct sequencer *sequencer, const struct batch *batch)
{
    uint64_t period = sequencer->around.settings->file_extent.nanoseconds;
    bool is_time = period && batch->ended >= sequencer->file_began + period;
    if (is_time) // By whole periods, so that the times do not drift.
        sequencer->file_began += (batch->ended - sequencer->file_began) / period * period;
    return request_is_ripe(sequencer, batch) || is_time ||
           output_full_files(sequencer->around.output) > sequencer->files_ended;
}

static bool part_is_due(const struct sequencer *sequencer, uint64_t now)
{
    struct extent history = sequencer->around.settings->history;
    return (history.nanoseconds &&
            now >= sequencer->part_began + history.nanoseconds / HISTORY_PARTS) ||
           (history.bytes && sequencer->part_bytes > history.bytes / HISTORY_PARTS);
}

static struct error *begin_part(struct sequencer *sequencer, uint64_t now)
{
    sequencer->parcel.begins_part = true;
    sequencer->part_began = now;
    sequencer->part_bytes = 0;
    return annotator_restart(sequencer->around.annotator, &sequencer->parcel.round);
}

static struct error *take_batch(struct sequencer *sequencer, struct batch *batch)
{
    const struct sequencer_surroundings *around = &sequencer->around;
    struct round *round = &sequencer->parcel.round;
    uint64_t now = batch->ended;
    bool ends_file = file_is_due(sequencer, batch);
    size_t size_before = round_size(round);
    TRY(annotator_take(around->annotator, batch));
    TRY(annotator_release(around->annotator, round));
    sequencer->part_bytes += round_size(round) - size_before;

    bool ends_part = around->settings->keeps_history ? part_is_due(sequencer, now) : ends_file;
    bool ends_round = round_size(round) >= sequencer->round_target ||
                      (round_size(round) && now >= sequencer->round_began + LONGEST_ROUND);
    if (!ends_file && !ends_part && !ends_round)
        return NULL;
    sequencer->parcel.ends_file = ends_file;
    sequencer->files_ended += ends_file;
    sequencer->round_began = now;
    TRY(packers_submit(around->packers, &sequencer->parcel));
    return ends_part ? begin_part(sequencer, now) : NULL;
}

// Reading kallsyms can be slow, so it is done here, while the workload already runs.
static struct error *describe_kernel(const struct sequencer_surroundings *around)
{
    SCOPED(buffer_free) struct buffer records = {0};
    TRY(snapshot_kernel(around->kernel_event, &records));
    if (!records.size)
        notify(around->notifier, "the kernel hides its addresses, so its functions will have no "
                                 "names; as root, `sysctl kernel.kptr_restrict=1` shows them");
    return annotator_take_records(around->annotator, buffer_span(&records));
}

static struct error *sequence(struct sequencer *sequencer, struct batch *batch)
{
    const struct sequencer_surroundings *around = &sequencer->around;
    if (around->kernel_event)
        TRY(describe_kernel(around));
    while (batch_queue_take(around->queue, batch))
        TRY(take_batch(sequencer, batch));
    TRY(annotator_release_all(around->annotator, &sequencer->parcel.round));
    return packers_submit(around->packers, &sequencer->parcel);
}

static void *run_sequencer(void *argument)
{
    struct sequencer *sequencer = argument;
    pthread_setname_np(pthread_self(), "perfmill-unwind");
    struct batch batch = {0};
    halt_on_error(sequencer->around.halt, sequence(sequencer, &batch));
    buffer_free(&batch.records);
    return NULL;
}

static void sequencer_free(struct sequencer *sequencer)
{
    round_free(&sequencer->parcel.round);
    vector_free(&sequencer->batches_since);
    free(sequencer);
}
DEFINE_OWNED(sequencer, sequencer_free)

struct error *sequencer_start(struct sequencer_surroundings surroundings, struct sequencer **ret)
{
    OWNED(sequencer) *sequencer = malloc(sizeof *sequencer);
    TRY_ALLOC(sequencer);
    uint64_t now = clock_now(CLOCK_MONOTONIC);
    *sequencer = (struct sequencer){
        .around = surroundings,
        .parcel.begins_part = true,
        .round_target = choose_round_target(surroundings.settings),
        .round_began = now,
        .file_began = now,
        .part_began = now,
    };
    TRY_ALLOC(vector_resize(&sequencer->batches_since, surroundings.source_count));
    int refusal = pthread_create(&sequencer->thread, NULL, run_sequencer, sequencer);
    if (refusal)
        return error_system(refusal, "cannot start a thread");
    *ret = MOVE(sequencer);
    return NULL;
}

void sequencer_end_file(struct sequencer *sequencer)
{
    atomic_store(&sequencer->end_asked_at, clock_now(CLOCK_MONOTONIC));
}

void sequencer_stop(struct sequencer *sequencer)
{
    if (!sequencer)
        return;
    batch_queue_close(sequencer->around.queue);
    pthread_join(sequencer->thread, NULL);
    sequencer_free(sequencer);
}
