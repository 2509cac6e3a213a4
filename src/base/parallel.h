// The pool: the threads that all parallel work of a run shares.
//
// A pool for N jobs starts up to N - 1 threads as they are needed. Whoever hands it work does that
// work too, as worker 0, so the work also ends if no thread ever comes. It may be nested.
#pragma once

#include <pthread.h>

#include "base/error.h"

#define MAX_JOBS 256

// The CPUs that this process may use, at most MAX_JOBS.
unsigned available_cpus(void);

struct pool;

// 0 jobs means one for each CPU.
MUST_USE struct error *pool_create(unsigned jobs, struct pool **ret);
// All its tasks must have been withdrawn.
void pool_destroy(struct pool *pool);
DEFINE_OWNED(pool, pool_destroy)
// At least 1. Workers are numbered below it.
unsigned pool_jobs(const struct pool *pool);

// Set `help` and zero the rest.
struct pool_task {
    // `worker` is the thread's own number, from 1. True asks for another call, behind other tasks.
    bool (*help)(struct pool_task *self, unsigned worker);
    struct pool_task *next;
    unsigned wanted, running;
};

// Asks for one call of `help`. False, with nothing asked, if the pool can have no thread.
bool pool_ask(struct pool *pool, struct pool_task *task);
// Drops the calls that have not begun, and waits for the others.
void pool_withdraw(struct pool *pool, struct pool_task *task);

struct parallel_work {
    // No two calls at one time share a `worker`.
    struct error *(*run)(struct parallel_work *self, unsigned worker, size_t piece);
};

// The pieces start in no particular order. After an error no higher piece starts, and the error of
// the lowest piece is returned.
MUST_USE struct error *parallel_for(struct pool *pool, size_t piece_count,
                                    struct parallel_work *work);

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
