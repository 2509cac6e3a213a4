#include "base/parallel.h"

#include <sched.h>
#include <stdatomic.h>

struct pool {
    unsigned jobs;
    pthread_mutex_t lock; // Of all below, and of the tasks' counts.
    pthread_cond_t has_task, has_returned;
    struct pool_task *tasks; // Those that are wanted, the longest waiting first.
    unsigned wanted, running;
    unsigned started, numbered;
    bool is_closing;
    pthread_t threads[MAX_JOBS];
};

unsigned available_cpus(void)
{
    cpu_set_t allowed;
    long count = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                     ? CPU_COUNT(&allowed)
                     : sysconf(_SC_NPROCESSORS_ONLN);
    return (unsigned)MINIMUM(MAXIMUM(count, 1), MAX_JOBS);
}

struct error *pool_create(unsigned jobs, struct pool **ret)
{
    TRY_ALLOC(*ret = malloc(sizeof **ret));
    **ret =
        (struct pool){jobs ? MINIMUM(jobs, MAX_JOBS) : available_cpus(), PTHREAD_MUTEX_INITIALIZER,
                      PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER};
    return NULL;
}

void pool_destroy(struct pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->is_closing = true;
    pthread_cond_broadcast(&pool->has_task);
    pthread_mutex_unlock(&pool->lock);
    for (unsigned i = 0; i < pool->started; i++)
        pthread_join(pool->threads[i], NULL);
    free(pool);
}

unsigned pool_jobs(const struct pool *pool)
{
    return pool->jobs;
}

// Moves the task to the end of the line, or out of it if no call is wanted.
static void set_wanted(struct pool *pool, struct pool_task *task, unsigned wanted)
{
    pool->wanted += wanted - task->wanted;
    task->wanted = wanted;
    struct pool_task **link = &pool->tasks;
    while (*link) {
        if (*link == task)
            *link = task->next;
        else
            link = &(*link)->next;
    }
    task->next = NULL;
    *link = wanted ? task : NULL;
}

static void *serve(void *argument)
{
    struct pool *pool = argument;
    LOCK_SCOPE(&pool->lock);
    unsigned worker = ++pool->numbered;
    while (!pool->is_closing) {
        struct pool_task *task = pool->tasks;
        if (!task) {
            pthread_cond_wait(&pool->has_task, &pool->lock);
            continue;
        }
        set_wanted(pool, task, task->wanted - 1);
        task->running++, pool->running++;
        pthread_mutex_unlock(&pool->lock);
        bool goes_on = task->help(task, worker);
        pthread_mutex_lock(&pool->lock);
        task->running--, pool->running--;
        if (goes_on)
            set_wanted(pool, task, task->wanted + 1);
        pthread_cond_broadcast(&pool->has_returned);
    }
    return NULL;
}

// A kernel that packs threads to keep CPUs idle would leave a new one waiting on this CPU for
// several ticks, which a short report feels. Afterwards it may run anywhere again.
static void move_to_other_cpu(pthread_t thread)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    cpu_set_t others = allowed;
    CPU_CLR((size_t)sched_getcpu(), &others);
    if (pthread_setaffinity_np(thread, sizeof others, &others) == 0)
        pthread_setaffinity_np(thread, sizeof allowed, &allowed);
}

bool pool_ask(struct pool *pool, struct pool_task *task)
{
    LOCK_SCOPE(&pool->lock);
    if (pool->wanted + pool->running >= pool->started && pool->started + 1 < pool->jobs &&
        pthread_create(&pool->threads[pool->started], NULL, serve, pool) == 0)
        move_to_other_cpu(pool->threads[pool->started++]);
    if (!pool->started)
        return false;
    set_wanted(pool, task, task->wanted + 1);
    pthread_cond_signal(&pool->has_task);
    return true;
}

void pool_withdraw(struct pool *pool, struct pool_task *task)
{
    LOCK_SCOPE(&pool->lock);
    for (set_wanted(pool, task, 0); task->running; set_wanted(pool, task, 0))
        pthread_cond_wait(&pool->has_returned, &pool->lock);
}

// Each thread has a lane of neighbouring pieces, and turns to the others' when that is done. One
// loop after another thus gives it the same part of an array, which is in its processor's cache.
struct lane {
    atomic_size_t next;
    size_t end;
} __attribute__((aligned(CACHE_LINE)));

struct loop {
    struct pool_task task;
    struct parallel_work *work;
    struct lane *lanes;
    size_t lane_count;
    pthread_mutex_t lock; // Of changes to the two below.
    struct error *error;
    atomic_size_t failed_piece;
};

static void take_lane(struct loop *loop, struct lane *lane, unsigned worker)
{
    for (size_t piece;
         (piece = atomic_fetch_add(&lane->next, 1)) < lane->end && piece < loop->failed_piece;) {
        struct error *error = loop->work->run(loop->work, worker, piece);
        if (!error)
            continue;
        LOCK_SCOPE(&loop->lock);
        loop->error = piece < loop->failed_piece ? error_first(error, loop->error)
                                                 : error_first(loop->error, error);
        loop->failed_piece = MINIMUM(atomic_load(&loop->failed_piece), piece);
    }
}

static bool take_pieces(struct pool_task *task, unsigned worker)
{
    struct loop *loop = CONTAINER_OF(task, struct loop, task);
    for (size_t i = 0; i < loop->lane_count; i++)
        take_lane(loop, &loop->lanes[(worker + i) % loop->lane_count], worker);
    return false;
}

struct error *parallel_for(struct pool *pool, size_t piece_count, struct parallel_work *work)
{
    struct lane lanes[MAX_JOBS];
    size_t count = MINIMUM(pool->jobs, piece_count);
    for (size_t i = 0; i < count; i++) {
        atomic_init(&lanes[i].next, piece_count * i / count);
        lanes[i].end = piece_count * (i + 1) / count;
    }
    struct loop loop = {{take_pieces}, work,    lanes, count, PTHREAD_MUTEX_INITIALIZER,
                        NULL,          SIZE_MAX};
    for (size_t helpers = 1; helpers < count; helpers++)
        pool_ask(pool, &loop.task);
    take_pieces(&loop.task, 0);
    pool_withdraw(pool, &loop.task);
    return loop.error;
}
