// Runs numbered pieces of work on several threads.
#pragma once

#include <pthread.h>

#include "base/error.h"

#define MAX_JOBS 256

// The CPUs that this process may use, at most MAX_JOBS.
unsigned available_cpus(void);

struct parallel_work {
    // `worker` is below `jobs`, and no two calls at one time share it.
    struct error *(*run)(struct parallel_work *self, unsigned worker, size_t piece);
};

// Hands out pieces in order; the calling thread is worker 0. After an error no new piece starts,
// and the error of the lowest piece is returned. If threads cannot be had, fewer do the work.
MUST_USE struct error *parallel_for(unsigned jobs, size_t piece_count, struct parallel_work *work);

// For a mutex that is held only briefly: a thread spins a little before it sleeps on it.
static inline void brief_mutex_init(pthread_mutex_t *mutex)
{
    *mutex = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
}

static inline void unlock_at_scope_end(pthread_mutex_t *const *mutex)
{
    pthread_mutex_unlock(*mutex);
}

// Holds a mutex until the scope ends.
#define LOCK_SCOPE(mutex)                                                                          \
    SCOPED(unlock_at_scope_end) __attribute__((unused)) pthread_mutex_t *const locked_ = (mutex);  \
    pthread_mutex_lock(locked_)
