// Runs a recording through the workers and hands resolved samples to a sink.
//
// A sink is a fold or a stream. A fold sees samples in any order and keeps state for each worker.
// A stream appends bytes for each sample to `out`; the engine gives each worker a slice of time
// and calls `emit` with the slices in order. Where slices end may vary, so no output may depend on
// that, nor on which worker saw what.
#pragma once

#include "engine/recording.h"
#include "engine/resolver/symbol_cache.h"
#include "perfdata/sched_note.h"
#include "unwind/unwinder.h"

struct name_collector;
struct runtimes;

struct frame {
    uint64_t address;            // At run time, as recorded.
    uint64_t offset;             // Of `address` in the binary, or `address` again without one.
    struct binary *binary;       // NULL if nothing was mapped there.
    const struct symbol *symbol; // NULL if nameless.
    const struct source_place *source; // NULL unless the sink wants lines or inline frames.
    uint8_t mode;                      // PERF_RECORD_MISC_KERNEL and so on.
    bool is_inlined;                   // The next frame is its caller, at the same address.
    bool is_return;                    // The names are those of the byte before `address`.
};

enum frame_kind {
    FRAME_USER,
    FRAME_KERNEL, // Of the host or of a guest.
    FRAME_WAIT,   // No code: it stands for the time that a thread was not running.
};

// `binary` and `mode` are a frame's.
static inline enum frame_kind frame_kind(const struct binary *binary, uint8_t mode)
{
    if (mode == PERF_RECORD_MISC_KERNEL || mode == PERF_RECORD_MISC_GUEST_KERNEL)
        return FRAME_KERNEL;
    return binary && binary->kind == BINARY_WAITS ? FRAME_WAIT : FRAME_USER;
}

enum thread_activity {
    THREAD_RUNNING,
    THREAD_BLOCKED,
    THREAD_PREEMPTED,
};

// What is known of how a blocked thread's wait ended.
enum wait_ending {
    ENDING_UNKNOWN, // Wake-ups were not recorded, or this one may have been left out.
    ENDING_WOKEN,   // The sink has had its wake-up.
    ENDING_UNSEEN,  // It was woken while no recorded thread was on that CPU.
    ENDING_NONE,    // It lasted until the recording ended or paused.
};

struct wait_end {
    enum wait_ending ending;
    uint64_t woken_at; // From then on the thread was ready to run. 0 unless ENDING_WOKEN.
};

// Borrowed for one call. Names, binaries and symbols last until the recording is finished.
struct resolved_sample {
    const struct record *record;
    // A sampled read gives one sample for each counter that grew, with its event and its growth
    // as the period. A deferred chain is already joined. A wait's time is its start, and its period
    // is its length.
    struct sample sample;
    uint64_t weight; // The period; 1 if that is absent or 0.
    // 0, or of a sum: how many more samples it stands for, whose weight it has too. Its times from
    // `sample.time` to `last_time` are those of all the sums in that part of the binary.
    uint64_t repeats, last_time;
    uint64_t order_time; // Never decreases in a stream. Nearly always the sample's time.
    const char *comm;    // Never NULL: ":TID" for a thread with no name.
    struct frame place;  // The sampled address, in its real function. Needs DETAIL_PLACE.
    // Innermost first. Without a call chain it is the place alone. Needs DETAIL_STACK.
    const struct frame *stack;
    size_t depth;
    // 0, or one more for each deep stack of a worker. It has so many outer frames in common with
    // the one before.
    uint64_t deep_number;
    size_t shared_depth;
    // Without frame pointers, a chain mostly ends in strays: return addresses in user space at
    // which nothing is mapped. For a sink that takes them apart they are here, as words in the
    // chain's order, and not in `stack`.
    struct span strays;
    enum stack_end stack_end;
    enum stack_end likely_end;    // The same, or where that is unknown, as the names suggest.
    struct unwound_stack unwound; // What the unwinder made of its copy of the stack, if anything.
    // A wait's stack begins with a FRAME_WAIT, named "[waiting]" or "[preempted]".
    enum thread_activity activity;
    bool is_filtered_out;     // Only for a sink with `wake`.
    struct wait_end wait_end; // Likewise.
    uint64_t time_on_cpu; // With `wants_waits`, what a running sample weighs under `wall`, or 0.
    struct resolver *resolver; // For the functions below.
};

// Names another address of a sample, such as the end of a branch. It tries the process's
// mappings and the kernel's.
struct frame resolve_address(const struct resolved_sample *sample, uint64_t address);

// The path of the sample's cgroup: "unknown" if the recording lacks it, and NULL if its event does
// not sample cgroups. It lasts until the recording is finished.
const char *resolve_cgroup(const struct recording *recording, const struct resolved_sample *sample);

// The arguments of the sample's process, or NULL if the recording lacks them. They last as long.
// It needs recording_keep_command_lines() before the run.
const char *resolve_command_line(const struct recording *recording,
                                 const struct resolved_sample *sample);
void recording_keep_command_lines(struct recording *recording);

// For a sink that needs them of only a few samples: sets `place`, `stack` and `depth` in a copy.
MUST_USE struct error *resolve_stack(struct resolved_sample *copy);

// Any record but a sample or a round marker. The filters on times, CPUs and threads apply only to
// those that are not metadata.
struct resolved_record {
    const struct record *record;
    struct record_origin origin;
    uint64_t order_time;
    // Just before the record: of the thread that it is about, or else of its origin. Never NULL.
    const char *comm;
};

enum detail {
    DETAIL_THREAD,
    DETAIL_PLACE, // A fold may get samples without their call chains.
    DETAIL_STACK,
};

struct sink {
    enum detail detail;
    bool wants_inline; // In stacks, unless the input options forbid it.
    bool wants_lines;
    bool takes_strays_apart; // It may still get them as frames.
    // A fold that needs nothing of a sample but its event, `comm`, `weight`, `place` and stack,
    // less the run-time addresses. It may get the samples that agree in those as one sum.
    bool takes_sums;
    bool wants_offsets; // Otherwise a sum may also be of several offsets with one name and source.
    // Samples as they were recorded: no expanded reads, joined chains or waits.
    bool wants_verbatim;
    // A stream that needs no order among the records that the source releases together.
    bool takes_any_order;
    unsigned most_workers; // 0 for all. With 1, a stream sees the samples in order.
    // With DETAIL_THREAD, or NULL. Samples are unwound and their addresses given to it, which is
    // much less work than frames. It may be replaced while the workers are idle.
    struct name_collector *names;
    const struct runtimes *runtimes; // To add their frames to unwound stacks, or NULL.
    // Even without the option `wall`: if the recording has context switches and an event that
    // counts time, add the waits to that event. They do not count in the totals.
    bool wants_waits;
    bool takes_any_clock; // For those, a hardware event will do too, as it does with `wall`.

    // `worker` is below recording_jobs(). `out` is NULL for a fold. `record` may be NULL.
    struct error *(*sample)(struct sink *self, unsigned worker,
                            const struct resolved_sample *sample, struct buffer *out);
    struct error *(*record)(struct sink *self, unsigned worker,
                            const struct resolved_record *record, struct buffer *out);
    // NULL, or told by the feeder where each record lies. `record` then gets round markers too.
    struct error *(*locate)(struct sink *self, const struct record *record,
                            struct record_place place);
    // NULL, or for a stream that follows waits to their causes. It gets each wake-up that ends a
    // wait, before that wait. `waker` has the thread that was on the CPU and its stack, either of
    // which may be missing: `comm` is then NULL, or `depth` is 0. A waker is of interest whatever
    // the filters say, so such a sink also gets the samples that fail any but the one on time.
    struct error *(*wake)(struct sink *self, const struct sched_note *note,
                          const struct resolved_sample *waker, struct buffer *out);
    // NULL for a fold. One call at a time, from any thread.
    struct error *(*emit)(struct sink *self, struct span bytes);
};

// Reads the input to its end or to the first error. Damage is no error: see recording_totals().
// Progress goes to the recording's notifier.
MUST_USE struct error *engine_run(struct recording *recording, struct sink *sink);

// A sink without `sample` wants only the order. Its `record` gets every record, samples too, with
// no filter applied and nothing in the resolved record but `record`. No timeline is kept for it.
