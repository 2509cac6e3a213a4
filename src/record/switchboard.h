// Turns counters on and off. Any thread may use it.
#pragma once

#include <pthread.h>

#include "kernel/counters.h"

struct switchboard {
    pthread_mutex_t lock;
    const struct event_list *list;
    const struct counters *counters;
    VECTOR(bool) is_on; // By event.
    struct cpu_set brief_cpus;
};

// Events that an exec enables count as on.
MUST_USE struct error *switchboard_init(struct switchboard *board, const struct event_list *list,
                                        const struct counters *counters);
void switchboard_free(struct switchboard *board);

// The event that only carries metadata, if there is one.
void switchboard_track(struct switchboard *board, bool on);
// All the other events, or the one called `name` with its group. False if there is none.
bool switchboard_sample(struct switchboard *board, const char *name, bool on);
// Chooses between cheap and whole stacks for the waits that begin on a CPU.
void switchboard_shrink_waits(struct switchboard *board, unsigned cpu, bool is_brief);
