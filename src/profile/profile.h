// A profile: the distinct stacks of one or more recordings, and their weights.
//
// Everything refers by index. The order of every table depends on the input alone, never on the
// number of workers. It borrows from the recordings, which must outlive it.
#pragma once

#include "base/containers/buffer.h"
#include "base/containers/string_pool.h"
#include "engine/engine.h"
#include "profile/tags.h"
#include "symbols/symbol_pool.h"

#define PROFILE_NONE UINT32_MAX
// With `waits` but not the option `wall`, running samples are also counted a second time, under
// this activity and by their `time_on_cpu`. These entries and the waits make up the wall time.
#define ACTIVITY_ON_CPU (THREAD_PREEMPTED + 1)

// Puts samples into words, so that those with different words can be kept apart.
struct sample_describer {
    // `recording` is an index in the list. It appends no NUL, and may append nothing.
    struct error *(*describe)(struct sample_describer *self, size_t recording, unsigned worker,
                              const struct resolved_sample *sample, struct buffer *out);
};

// Sees the records that are not samples, in any order and from any thread.
struct record_observer {
    struct error *(*see)(struct record_observer *self, size_t recording,
                         const struct resolved_record *record);
};

// What to keep apart. Fields that are not asked for are 0 or NULL.
struct profile_request {
    bool stacks;             // Otherwise each stack is just the sampled place.
    bool addresses;          // A frame for each address, not one for each function.
    bool place_addresses;    // The same for the sampled place alone, and not in its stack.
    bool lines;              // A frame for each source line.
    bool unnamed_by_address; // Otherwise a binary's nameless code is one function.
    // With that and one recording, or 0. A stray (engine/engine.h) whose samples have less than
    // this share of their event's weight may go to `rare_strays`, in place of a frame of its own.
    double rare_stray_share;
    bool comms, pids, tids, cpus, cores, hosts;
    bool parts_twins;     // Each kind of core has an event of its own, as in perf.
    uint64_t time_step;   // Nanoseconds of each time slot, or 0.
    bool branches;        // Count each recorded branch once, at its target, in place of its sample.
    bool accesses;        // Keep memory accesses apart, and weigh them by their latency.
    bool waits;           // As `wants_waits` in `struct sink`.
    bool takes_any_clock; // Likewise.
    bool magnitudes;      // Keep samples apart whose weights differ in their highest bit.
    bool no_inline;       // Leave inlined functions out, whatever the input options say.
    // Fill `samples` in place of `entries`. For one recording, and with no details.
    bool lists_samples;
    struct sample_describer *describer; // Or NULL. Not with branches or accesses.
    struct sample_tagger *tagger;       // Or NULL.
    struct record_observer *observer;   // Or NULL.
};

// The twins of a hybrid CPU are one event, and events of several recordings are merged by name.
// Those without samples are listed too.
struct profile_event {
    const char *name;             // The common name, if it holds events of several names.
    const struct event *event;    // The first that went into it.
    bool has_stacks, is_selected; // True of any that did. Those are selected that pass the filters.
    struct event_totals totals;
    uint64_t samples, weight; // Of the entries, so after all filters.
};

// Merged by build id and file name, or by path without a build id.
struct profile_binary {
    struct binary *binary;
};

// Merged by binary and name.
struct profile_function {
    const struct symbol *symbol; // NULL if nameless.
    uint32_t binary;             // PROFILE_NONE if nothing was mapped there.
    enum frame_kind kind : 8;    // A report may have millions of these.
    bool is_inlined;
    bool is_address; // It stands for one nameless address: the offset of its frames.
    uint8_t mode;    // PERF_RECORD_MISC_KERNEL and so on.
};

struct profile_frame {
    uint32_t function;
    uint32_t line;
    const char *file;
    uint64_t offset;
};

// A stack is a node: its innermost frame and the stack of its callers, which has a lower index.
// Nodes are sorted by depth, caller and frame, so the callees of a node are neighbours.
struct profile_node {
    uint32_t caller; // PROFILE_NONE at the outermost frame.
    uint32_t frame;
};

// Who ran, and where.
struct profile_thread {
    const char *host, *comm;
    const char *core;        // As in `struct event`.
    const struct tags *tags; // NULL without a tagger.
    int32_t pid, tid;
    uint32_t cpu;
    uint64_t last_time; // Of its last sample.
};

// A branch, a memory access or a description.
struct profile_detail {
    uint32_t from, to; // Frames, or PROFILE_NONE.
    uint64_t flags;    // As in `struct branch`, or the access's perf_mem_data_src.
    uint64_t latency;  // In cycles.
    const char *text;  // The describer's.
};

// Entries are sorted by event, thread and stack.
struct profile_entry {
    uint32_t event, thread, stack;
    uint32_t place;     // The frame of the sampled address, in its real function.
    uint32_t detail;    // PROFILE_NONE unless the request asks for details.
    uint32_t time_slot; // Counted from `start_time`.
    uint8_t activity;   // enum thread_activity, or ACTIVITY_ON_CPU
    uint8_t stack_end;  // enum stack_end
    uint8_t likely_end; // Likewise.
    uint8_t magnitude;  // The highest bit of each sample's weight.
    uint64_t samples, weight;
};

// Its members are as in an entry. Samples are sorted by process, thread id, event and time.
struct profile_sample {
    uint64_t time, weight;
    uint32_t thread, stack, place;
    uint32_t event : 30, activity : 2;
};

// The strays in which some samples of one event and thread end.
struct stray_run {
    uint64_t *addresses; // Innermost first. In a profile, those that have frames are 0.
    uint64_t weight;
    uint32_t event, thread;
    uint16_t count;
    uint16_t inner_depth; // Of the deepest stack that goes on from them.
    uint32_t node;        // In a partial profile, the stack that they make.
};

// One frame stands for all rare strays in the stacks. It has an address that no other frame has.
// Unlike the other tables, the runs are in no particular order, and equal ones are not merged.
struct rare_strays {
    VECTOR(struct stray_run) runs;
    uint32_t frame;              // If there are runs.
    VECTOR(struct arena) arenas; // Of their addresses.
};

struct profile {
    VECTOR(struct profile_event) events;
    VECTOR(struct profile_binary) binaries;
    VECTOR(struct profile_function) functions;
    VECTOR(struct profile_frame) frames;
    VECTOR(struct profile_node) nodes;
    VECTOR(struct profile_thread) threads;
    VECTOR(struct profile_detail) details;
    VECTOR(struct profile_entry) entries;
    VECTOR(struct profile_sample) samples;
    struct rare_strays rare_strays;
    // Of the first and last sample. With time slots, the start is that of the first one's slot.
    uint64_t start_time, end_time;
    struct pool *pool; // Its recordings', for long loops over its tables.
    // What it cannot borrow.
    struct string_pool strings;
    struct symbol_pool symbols;
    struct tag_pool tags;
};

struct recording_list {
    struct recording *const *items;
    size_t count;
};

// How many recordings are read side by side, since a small one cannot keep many workers busy.
#define RECORDINGS_AT_ONCE 8

// Runs the engine on each recording. If there are several, it finishes each as soon as it is read.
// After an error `ret` is empty.
MUST_USE struct error *profile_collect(struct recording_list recordings,
                                       const struct profile_request *request, struct profile *ret);
void profile_free(struct profile *profile);
// Leaves `frame`.
void rare_strays_free(struct rare_strays *strays);

// Demangled, or NULL if nameless.
const char *profile_function_name(const struct profile *profile, uint32_t function);
// Has the pool demangle all the names now, for a caller that will ask for most of them.
MUST_USE struct error *profile_demangle(const struct profile *profile);

// Rounded down. The share is from 0 to 1.
static inline uint64_t share_of_weight(uint64_t whole, double share)
{
    double part = (double)whole * share;
    return part < (double)whole ? (uint64_t)part : whole;
}

// Which entries are taken: by the index of their thread, and of their place. NULL takes all.
struct entry_filter {
    const bool *threads, *places;
};

static ALWAYS_INLINE bool entry_filter_takes(const struct entry_filter *filter, uint32_t thread,
                                             uint32_t place)
{
    return (!filter->threads || filter->threads[thread]) &&
           (!filter->places || filter->places[place]);
}

// Whether the innermost real function of the stack, which may be PROFILE_NONE, is that of the
// frame.
bool profile_stack_ends_at(const struct profile *profile, uint32_t stack, uint32_t frame);

struct entry_range {
    const struct profile_entry *begin, *end;
};

struct entry_range profile_entries_of(const struct profile *profile, uint32_t event);
