#include "record/recorder.h"

#include <errno.h>
#include <poll.h>

#include "kernel/machine.h"
#include "kernel/snapshot.h"
#include "kernel/tracefs.h"
#include "perfdata/features.h"
#include "record/control.h"
#include "record/drains.h"
#include "record/plan.h"
#include "record/sequencer.h"

#define TARGET_CHECK_MILLISECONDS 100

struct recorder {
    struct record_settings *settings;
    struct notifier *notifier;
    struct halt halt;
    struct control control;
    struct counters counters;
    struct switchboard switchboard;
    struct roster roster;
    struct header header; // Of the output.
    unsigned thread_count;
    struct batch_queue queue;
    struct annotator *annotator;
    struct output *output;
    struct drains *drains;
    struct sequencer *sequencer;
    struct packers *packers;
    uint64_t delay_ends; // 0 unless a delay is running.
};

// The event whose trailer ends the records that no counter wrote.
static const struct event *first_event(const struct recorder *recorder)
{
    return recorder->roster.header.events.items[0];
}

static struct error *describe_tracepoints(struct recorder *recorder)
{
    const struct record_settings *settings = recorder->settings;
    bool has_any = false;
    VECTOR_FOR_EACH(event, &settings->events.events)
        has_any |= event->tracepoint != NULL;
    if (!has_any)
        return NULL;
    char root[SYSTEM_TEXT_SIZE];
    SCOPED(buffer_free) struct buffer data = {0};
    TRY(tracefs_find(&settings->sources, root));
    TRY(tracefs_describe(root, &settings->events, &data));
    return feature_decode(&recorder->header, FEATURE_TRACING_DATA,
                          cursor_over(buffer_span(&data), false));
}

static struct error *build_header(struct recorder *recorder)
{
    const struct record_settings *settings = recorder->settings;
    struct header *header = &recorder->header;
    TRY(roster_describe(&recorder->roster, header));
    TRY(machine_describe(header, &settings->sources, settings->sampling.clock));
    for (char **word = settings->command_line; word && *word; word++)
        TRY_ALLOC(vector_push(&header->command_line, *word));
    header_set_feature(header, FEATURE_CMDLINE, true);
    return describe_tracepoints(recorder);
}

struct error *recorder_open(struct record_settings *settings, struct notifier *notifier,
                            struct recorder **ret)
{
    OWNED(recorder) *recorder = malloc(sizeof *recorder);
    TRY_ALLOC(recorder);
    *recorder = (struct recorder){settings, notifier, .control = NO_CONTROL,
                                  .queue = BATCH_QUEUE_INITIALIZER};
    TRY(halt_open(&recorder->halt));
    if (settings->control)
        TRY(error_context(control_open(&recorder->control, settings->control), "--control"));
    struct ring_sizes sizes;
    TRY(target_check(&settings->target));
    TRY(plan_rings(settings, notifier, &sizes));
    TRY(counters_open(&recorder->counters, &settings->events, &settings->target, sizes, notifier));
    TRY(switchboard_init(&recorder->switchboard, &settings->events, &recorder->counters));
    TRY(roster_build(&recorder->roster, &settings->events, &recorder->counters));
    TRY(build_header(recorder));
    recorder->thread_count =
        (unsigned)MINIMUM(MAXIMUM(settings->threads, 1), recorder->counters.rings.count);
    struct annotator_options options = {
        .source_count = recorder->thread_count,
        .keeps_stack_copies = settings->sampling.keeps_stack_copies,
        .restarts = settings->output.switches_files || settings->output.keeps_history,
    };
    TRY(annotator_create(&recorder->header, options, notifier, &recorder->annotator));
    TRY(output_create(&settings->output, &recorder->header, &recorder->halt, notifier,
                      &recorder->output));
    *ret = MOVE(recorder);
    return NULL;
}

// Waits are measured from the recording's first record and up to its last.
static struct error *mark_moment(const struct recorder *recorder, struct buffer *out)
{
    const struct record_settings *settings = recorder->settings;
    if (!settings->sampling.records_waits || !target_is_running(&settings->target))
        return NULL;
    return snapshot_moment(&settings->target, clock_now(settings->sampling.clock),
                           first_event(recorder), out);
}

// The counters come first, so that what changes while /proc is being read is recorded.
static struct error *begin_with_snapshot(struct recorder *recorder)
{
    const struct record_settings *settings = recorder->settings;
    SCOPED(buffer_free) struct buffer records = {0};
    switchboard_track(&recorder->switchboard, true);
    switchboard_sample(&recorder->switchboard, NULL, !settings->delay_ns);
    if (!settings->delay_ns)
        TRY(mark_moment(recorder, &records));
    TRY(snapshot_threads(&settings->target, settings->sampling.more_fields & PERF_SAMPLE_ADDR,
                         first_event(recorder), &records));
    return annotator_take_records(recorder->annotator, buffer_span(&records));
}

static bool samples_kernel(const struct recorder *recorder)
{
    bool does = false;
    VECTOR_FOR_EACH(event, &recorder->settings->events.events)
        does |= !event->attr.exclude_kernel;
    return does;
}

struct error *recorder_start(struct recorder *recorder)
{
    const struct record_settings *settings = recorder->settings;
    TRY(drains_start((struct drain_surroundings){&recorder->counters, &recorder->roster,
                                                 &recorder->switchboard, &recorder->queue,
                                                 &recorder->halt},
                     recorder->thread_count, &recorder->drains));
    TRY(packers_start(recorder->thread_count, settings->output.compression_level, &recorder->header,
                      recorder->output, &recorder->halt, &recorder->packers));
    if (target_is_running(&settings->target))
        TRY(begin_with_snapshot(recorder));
    if (settings->delay_ns && settings->delay_ns != DELAY_UNTIL_ENABLED)
        recorder->delay_ends = clock_now(CLOCK_MONOTONIC) + settings->delay_ns;
    struct sequencer_surroundings surroundings = {
        .settings = &settings->output,
        .queue = &recorder->queue,
        .source_count = recorder->thread_count,
        .annotator = recorder->annotator,
        .kernel_event = samples_kernel(recorder) ? first_event(recorder) : NULL,
        .packers = recorder->packers,
        .output = recorder->output,
        .halt = &recorder->halt,
    };
    return sequencer_start(surroundings, &recorder->sequencer);
}

bool recorder_end_file(struct recorder *recorder)
{
    const struct output_settings *output = &recorder->settings->output;
    if (!output->switches_files && !output->keeps_history)
        return false;
    sequencer_end_file(recorder->sequencer);
    return true;
}

static void obey(struct recorder *recorder, char *command)
{
    char *name = command;
    const char *verb = strsep(&name, " ");
    if (strcmp(verb, "enable") == 0 || strcmp(verb, "disable") == 0) {
        recorder->delay_ends = 0;
        if (!switchboard_sample(&recorder->switchboard, name, verb[0] == 'e'))
            notify(recorder->notifier, "--control: no event is called `%s`", name);
    } else if (strcmp(verb, "snapshot") == 0) {
        if (!recorder_end_file(recorder))
            notify(recorder->notifier, "--control: snapshot needs --overwrite or --switch-output");
    } else if (strcmp(verb, "stop") == 0) {
        halt_request(&recorder->halt);
    } else if (strcmp(verb, "ping") != 0) {
        notify(recorder->notifier,
               "--control: `%s` is not one of enable, disable, snapshot, stop and ping", verb);
    }
    control_acknowledge(&recorder->control);
}

// Returns how many milliseconds may pass until the next look.
static int check_delay(struct recorder *recorder)
{
    uint64_t now = clock_now(CLOCK_MONOTONIC);
    if (recorder->delay_ends && now >= recorder->delay_ends) {
        recorder->delay_ends = 0;
        switchboard_sample(&recorder->switchboard, NULL, true);
    }
    if (!recorder->delay_ends)
        return TARGET_CHECK_MILLISECONDS;
    uint64_t left = (recorder->delay_ends - now) / NANOSECONDS_PER_MILLISECOND + 1;
    return (int)MINIMUM(left, TARGET_CHECK_MILLISECONDS);
}

bool recorder_run(struct recorder *recorder, int fd)
{
    enum {
        CALLER,
        HALT,
        CONTROL,
        STREAM
    };
    while (!target_has_ended(&recorder->settings->target)) {
        struct pollfd polled[] = {
            [CALLER] = {fd, POLLIN},
            [HALT] = {recorder->halt.fd, POLLIN},
            [CONTROL] = {recorder->control.fd, POLLIN},
            [STREAM] = {output_stream_fd(recorder->output), 0}, // Tells when its reader has gone.
        };
        if (poll(polled, COUNT_OF(polled), check_delay(recorder)) < 0 && errno != EINTR)
            return !halt_on_error(&recorder->halt, error_system(errno, "poll"));
        if (polled[HALT].revents || polled[STREAM].revents)
            return false;
        char command[MAX_CONTROL_COMMAND];
        if (polled[CONTROL].revents && control_read(&recorder->control, command))
            obey(recorder, command);
        if (polled[CALLER].revents)
            return true;
    }
    return false;
}

// The kernel writes a LOST record only before the next record that fits, which may never come.
static void put_last_losses(const struct recorder *recorder, uint64_t *overflowed,
                            struct buffer *out)
{
    const struct record_settings *settings = recorder->settings;
    uint64_t total = 0;
    VECTOR_FOR_EACH(counter, &recorder->counters.all)
        total += counter_losses(counter, &settings->events.events.items[counter->event].attr);
    if (total <= *overflowed)
        return;
    const struct event *event = first_event(recorder);
    struct record_origin origin = {.pid = -1,
                                   .tid = -1,
                                   .time = clock_now(settings->sampling.clock),
                                   .id = event->ids.count ? event->ids.items[0] : 0};
    size_t start = record_begin(out, PERF_RECORD_LOST, 0);
    buffer_u64(out, origin.id);
    buffer_u64(out, total - *overflowed);
    record_end_with_origin(out, start, event, &origin);
    *overflowed = total;
}

static struct error *queue_closing_records(struct recorder *recorder, uint64_t *overflowed)
{
    struct batch batch = {0};
    put_last_losses(recorder, overflowed, &batch.records);
    struct error *error = mark_moment(recorder, &batch.records);
    batch.began = batch.ended = clock_now(CLOCK_MONOTONIC);
    error = error_first(error, batch_queue_put(&recorder->queue, &batch));
    buffer_free(&batch.records);
    return error;
}

struct error *recorder_finish(struct recorder *recorder, struct recorder_totals *ret)
{
    switchboard_sample(&recorder->switchboard, NULL, false);
    switchboard_track(&recorder->switchboard, false);
    struct sieve_totals drained = drains_stop(MOVE(recorder->drains));
    halt_on_error(&recorder->halt, queue_closing_records(recorder, &drained.overflowed));
    sequencer_stop(MOVE(recorder->sequencer));
    if (packers_stop(MOVE(recorder->packers)))
        halt_on_error(&recorder->halt, output_finish(recorder->output));
    *ret = (struct recorder_totals){output_totals(recorder->output),
                                    drained.overflowed + drained.dropped, drained.throttles,
                                    recorder->counters.rings.items[0].size};
    return halt_take_error(&recorder->halt);
}

void recorder_destroy(struct recorder *recorder)
{
    drains_stop(recorder->drains);
    sequencer_stop(recorder->sequencer);
    packers_stop(recorder->packers);
    output_destroy(recorder->output);
    if (recorder->annotator)
        annotator_destroy(recorder->annotator);
    batch_queue_free(&recorder->queue);
    header_free(&recorder->header);
    roster_free(&recorder->roster);
    switchboard_free(&recorder->switchboard);
    counters_close(&recorder->counters);
    control_close(&recorder->control);
    halt_close(&recorder->halt);
    free(recorder);
}
