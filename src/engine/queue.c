#include "engine/queue.h"

#include "base/parallel.h"

// Enough that one slow batch does not idle the others, and few enough to stay in the cache.
#define BATCHES_PER_JOB 8

struct thread {
    struct queue *queue;
    unsigned worker;
    pthread_t handle;
};

struct queue {
    struct batch_runner *runner;
    struct sink *sink;
    struct batch *ring;
    size_t ring_size;
    unsigned jobs;
    struct thread threads[MAX_JOBS];
    unsigned thread_count;

    pthread_mutex_t lock; // Of all below.
    pthread_cond_t has_work, has_emitted;
    uint64_t submitted, started, emitted;
    unsigned idle_threads;
    bool is_emitting, is_stopping;
    struct error *error;
};

struct error *queue_create(unsigned jobs, struct batch_runner *runner, struct sink *sink,
                           struct queue **ret)
{
    size_t ring_size = jobs > 1 ? jobs * BATCHES_PER_JOB : 1;
    AUTO_FREE struct batch *ring = calloc(ring_size, sizeof *ring);
    TRY_ALLOC(ring);
    struct queue *queue = calloc(1, sizeof *queue);
    TRY_ALLOC(queue);
    queue->runner = runner;
    queue->sink = sink;
    queue->ring = MOVE(ring);
    queue->ring_size = ring_size;
    queue->jobs = jobs;
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->has_work, NULL);
    pthread_cond_init(&queue->has_emitted, NULL);
    *ret = queue;
    return NULL;
}

// The caller holds the lock, here and in the next two functions.
static void stop(struct queue *queue, struct error *error)
{
    queue->error = error_first(queue->error, error);
    queue->is_stopping = true;
    pthread_cond_broadcast(&queue->has_work);
    pthread_cond_signal(&queue->has_emitted);
}

static void emit_what_is_ready(struct queue *queue)
{
    if (queue->is_emitting)
        return;
    queue->is_emitting = true;
    while (queue->emitted < queue->started && !queue->is_stopping) {
        struct batch *batch = &queue->ring[queue->emitted % queue->ring_size];
        if (!batch->is_done)
            break;
        if (batch->out.size) {
            pthread_mutex_unlock(&queue->lock);
            struct error *error = queue->sink->emit(queue->sink, buffer_span(&batch->out));
            pthread_mutex_lock(&queue->lock);
            if (error)
                stop(queue, error);
        }
        batch->out.size = 0;
        batch->is_done = false;
        queue->emitted++;
        pthread_cond_signal(&queue->has_emitted);
    }
    queue->is_emitting = false;
}

static void run_next(struct queue *queue, unsigned worker)
{
    struct batch *batch = &queue->ring[queue->started++ % queue->ring_size];
    pthread_mutex_unlock(&queue->lock);
    struct error *error = queue->runner->run(queue->runner, worker, batch);
    pthread_mutex_lock(&queue->lock);
    batch->is_done = true;
    if (error)
        stop(queue, error);
    emit_what_is_ready(queue);
}

static void *serve(void *argument)
{
    const struct thread *thread = argument;
    struct queue *queue = thread->queue;
    LOCK_SCOPE(&queue->lock);
    while (!queue->is_stopping) {
        if (queue->started < queue->submitted) {
            run_next(queue, thread->worker);
            continue;
        }
        queue->idle_threads++;
        pthread_cond_wait(&queue->has_work, &queue->lock);
        queue->idle_threads--;
    }
    return NULL;
}

static struct error *work_until(struct queue *queue, size_t most_outstanding)
{
    LOCK_SCOPE(&queue->lock);
    while (queue->submitted - queue->emitted > most_outstanding && !queue->is_stopping) {
        if (queue->started < queue->submitted)
            run_next(queue, 0);
        else
            pthread_cond_wait(&queue->has_emitted, &queue->lock);
    }
    return MOVE(queue->error);
}

struct error *queue_obtain(struct queue *queue, struct batch **ret)
{
    TRY(work_until(queue, queue->ring_size - 1));
    *ret = &queue->ring[queue->submitted % queue->ring_size];
    return NULL;
}

void queue_submit(struct queue *queue)
{
    LOCK_SCOPE(&queue->lock);
    queue->submitted++;
    pthread_cond_signal(&queue->has_work);
    if (queue->submitted - queue->started <= queue->idle_threads ||
        queue->thread_count + 1 >= queue->jobs)
        return;
    // If no thread can be had, fewer do the work.
    struct thread *thread = &queue->threads[queue->thread_count];
    *thread = (struct thread){queue, queue->thread_count + 1};
    queue->thread_count += pthread_create(&thread->handle, NULL, serve, thread) == 0;
}

struct error *queue_drain(struct queue *queue)
{
    return work_until(queue, 0);
}

struct batch *queue_batch_at(struct queue *queue, size_t index)
{
    return index < queue->ring_size ? &queue->ring[index] : NULL;
}

void queue_stop(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    stop(queue, NULL);
    pthread_mutex_unlock(&queue->lock);
    for (unsigned i = 0; i < queue->thread_count; i++)
        pthread_join(queue->threads[i].handle, NULL);
    queue->thread_count = 0;
}

void queue_destroy(struct queue *queue)
{
    queue_stop(queue);
    for (struct batch *batch = queue->ring; batch < queue->ring + queue->ring_size; batch++) {
        vector_free(&batch->entries);
        vector_free(&batch->patches);
        arena_free(&batch->copies);
        block_queue_free(&batch->blocks);
        buffer_free(&batch->out);
    }
    error_free(queue->error);
    pthread_cond_destroy(&queue->has_work);
    pthread_cond_destroy(&queue->has_emitted);
    pthread_mutex_destroy(&queue->lock);
    free(queue->ring);
    free(queue);
}
