// The state behind `struct recording`.
#pragma once

#include "base/containers/string_pool.h"
#include "base/parallel.h"
#include "engine/filter/filter.h"
#include "engine/kernel_loader.h"
#include "timeline/timeline.h"
#include "unwind/unwinder.h"

#define PRELOADED_BINARIES 1024

enum preloading {
    PRELOADING_UNCLAIMED,
    PRELOADING_BEGUN,
    PRELOADING_DONE,
};

struct recording {
    const struct input_options *options;
    struct notifier *notifier;
    const char *name;
    const struct header *header;
    struct reader *reader; // NULL if the records come from the kernel.
    struct pool *pool, *own_pool;
    struct binaries *binaries;
    struct timeline *timeline;
    const struct architecture *architecture; // NULL unless a run unwinds.
    struct kernel_loader kernel_loader;
    _Atomic(enum preloading)
        preloading[PRELOADED_BINARIES]; // By id: see engine/worker/preloading.h.
    struct filter filter;
    struct recording_totals totals;

    // What stands for the innermost frame of a wait, by enum thread_activity.
    struct frame wait_frames[3];
    struct symbol wait_symbols[3];

    pthread_mutex_t stand_ins_lock;
    struct string_pool stand_ins; // The names of threads that have none.
};

// ":TID", or NULL without memory. Any thread may call it.
const char *recording_stand_in_name(struct recording *recording, int32_t tid);
MUST_USE struct error *recording_make_wait_frames(struct recording *recording);
