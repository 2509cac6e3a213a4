#include "record/rotation.h"

#include "base/clock.h"
#include "engine/recording_private.h"

// With the wait for all rings before it, this keeps what a kill can cost well under a second.
#define LONGEST_ROUND (400 * NANOSECONDS_PER_MILLISECOND)
// Rounds are at most this share of a limit on size, so that the limit is not passed by much.
#define ROUNDS_WITHIN_LIMIT 4

void rotation_init(struct rotation *rotation, const struct output_settings *settings,
                   const struct output *output, struct round_queue *rounds, struct round_sink *sink)
{
    *rotation =
        (struct rotation){settings, output, rounds, sink, .round_target = ROUND_TARGET_SIZE};
    rotation->round_began = rotation->part_began = rotation->file_began =
        clock_now(CLOCK_MONOTONIC);
    rotation->file_began -= MINIMUM(settings->head_start, rotation->file_began);
    const uint64_t limits[] = {settings->file_extent.bytes, settings->most_bytes};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        if (limits[i])
            rotation->round_target =
                MINIMUM(rotation->round_target, limits[i] / ROUNDS_WITHIN_LIMIT + 1);
    }
}

void rotation_free(struct rotation *rotation)
{
    for (size_t i = 0; i < MOST_AWAITING_NAMES; i++)
        name_collector_destroy(rotation->awaited[i].names);
}

static bool file_is_due(struct rotation *rotation, uint64_t floor, uint64_t now)
{
    uint64_t period = rotation->settings->file_extent.nanoseconds;
    bool is_time = period && now >= rotation->file_began + period;
    if (is_time) // By whole periods, so that the times do not drift.
        rotation->file_began += (now - rotation->file_began) / period * period;
    uint_fast64_t asked_at = rotation->end_asked_at;
    bool is_asked = asked_at && asked_at < floor;
    if (is_asked) // Unless it has just been asked again.
        atomic_compare_exchange_strong(&rotation->end_asked_at, &asked_at, 0);
    return is_asked || is_time || output_full_files(rotation->output) > rotation->files_ended;
}

static bool part_is_due(const struct rotation *rotation, size_t round_bytes, uint64_t now)
{
    struct extent history = rotation->settings->history;
    return (history.nanoseconds &&
            now >= rotation->part_began + history.nanoseconds / HISTORY_PARTS) ||
           (history.bytes && rotation->part_bytes + round_bytes > history.bytes / HISTORY_PARTS);
}

static struct error *submit_round(struct rotation *rotation, uint64_t part, enum round_role role)
{
    round_queue_current(rotation->rounds)->label = (struct round_label){part, role};
    return round_queue_submit(rotation->rounds);
}

// The round at hand must be empty. Returns whether any part still awaits names.
static struct error *submit_late_names(struct rotation *rotation, bool *ret_awaits)
{
    struct round *round = round_queue_current(rotation->rounds);
    for (size_t i = 0; i < MOST_AWAITING_NAMES; i++) {
        struct awaited_names *awaited = &rotation->awaited[i];
        if (!awaited->names)
            continue;
        TRY(name_collector_flush(awaited->names, &round->metadata));
        if (round_size(round))
            TRY(submit_round(rotation, awaited->part, ROUND_OF_LATE_NAMES));
        if (!name_collector_awaits_names(awaited->names))
            name_collector_destroy(MOVE(awaited->names));
        *ret_awaits |= awaited->names != NULL;
    }
    return NULL;
}

static struct error *begin_part(struct rotation *rotation, uint64_t floor, uint64_t now)
{
    struct awaited_names *awaited = &rotation->awaited[rotation->part % MOST_AWAITING_NAMES];
    name_collector_destroy(MOVE(awaited->names));
    awaited->part = rotation->part++;
    rotation->part_began = now;
    rotation->part_bytes = 0;
    TRY(round_sink_begin_part(rotation->sink, floor - (floor > 0), &awaited->names));
    if (!name_collector_awaits_names(awaited->names))
        name_collector_destroy(MOVE(awaited->names));
    return rotation->settings->keeps_history
               ? submit_round(rotation, rotation->part, ROUND_BEGINS_PART)
               : NULL;
}

static bool records_switches(const struct event *event)
{
    return event->attr.context_switch;
}

// A wait that goes on is measured up to a file's last record, which may be long ago.
static void mark_end_of_file(struct rotation *rotation, uint64_t floor)
{
    const struct round_sink *sink = rotation->sink;
    if (floor && header_has_event(sink->output_header, records_switches))
        timeline_mark_moment(sink->recording->timeline, sink->output_header->events.items[0],
                             floor - 1, &round_queue_current(rotation->rounds)->metadata);
}

bool rotation_is_due(const struct rotation *rotation, size_t coming_bytes, uint64_t now)
{
    size_t size = round_size(round_queue_current(rotation->rounds)) +
                  round_sink_size_of(rotation->sink, coming_bytes);
    uint64_t period = rotation->settings->file_extent.nanoseconds;
    return size >= rotation->round_target || now >= rotation->round_began + LONGEST_ROUND ||
           (period && now >= rotation->file_began + period) || rotation->end_asked_at ||
           output_full_files(rotation->output) > rotation->files_ended ||
           part_is_due(rotation, size, now);
}

struct error *rotation_advance(struct rotation *rotation, uint64_t floor, uint64_t now)
{
    TRY(round_sink_flush(rotation->sink));
    round_sink_advise(rotation->sink, false);
    size_t size = round_size(round_queue_current(rotation->rounds));
    bool ends_file = file_is_due(rotation, floor, now);
    bool has_own_parts = rotation->settings->keeps_history && !rotation->settings->windows;
    bool ends_part = has_own_parts ? part_is_due(rotation, size, now) : ends_file;
    bool ends_round =
        size >= rotation->round_target || (size && now >= rotation->round_began + LONGEST_ROUND);
    if (!ends_file && !ends_part && !ends_round)
        return NULL;
    rotation->round_began = now;
    rotation->part_bytes += size;
    if (ends_part)
        TRY(round_sink_end_part(rotation->sink));
    if (ends_file)
        mark_end_of_file(rotation, floor);
    TRY(submit_round(rotation, rotation->part, ROUND_OF_RECORDS));
    bool awaits_names = name_collector_awaits_names(rotation->sink->sink.names);
    if (ends_file || ends_part)
        TRY(submit_late_names(rotation, &awaits_names));
    rotation->files_ended += ends_file;
    if (ends_file)
        TRY(submit_round(rotation, rotation->part,
                         awaits_names ? ROUND_ENDS_FILE_AWAITING_NAMES : ROUND_ENDS_FILE));
    return ends_part ? begin_part(rotation, floor, now) : NULL;
}

struct error *rotation_finish(struct rotation *rotation)
{
    TRY(round_sink_end_part(rotation->sink));
    round_sink_advise(rotation->sink, true);
    TRY(submit_round(rotation, rotation->part, ROUND_OF_RECORDS));
    return submit_late_names(rotation, &(bool){false});
}
