#include "base/pipeline.h"

#include "base/containers/vector.h"

struct pipeline {
    struct pool_task task;
    struct pool *pool;
    struct pipeline_steps *steps;
    struct pipeline_item *items;
    size_t slot_count, most_bytes;
    uint64_t retired;

    pthread_mutex_t lock; // Of all below. The static functions expect it to be held.
    pthread_cond_t has_emitted;
    uint64_t submitted, started, emitted;
    size_t input_bytes, output_bytes;
    VECTOR(struct buffer) spares; // The last one in is the first out, while it is in the cache.
    unsigned width, asked, helping;
    bool is_working[MAX_JOBS]; // By worker.
    bool is_emitting, is_stopping;
    struct error *error;
};

static struct pipeline_item *item_at(const struct pipeline *pipeline, uint64_t number)
{
    return &pipeline->items[number % pipeline->slot_count];
}

static void stop_on_error(struct pipeline *pipeline, struct error *error)
{
    if (!error)
        return;
    pipeline->error = error_first(pipeline->error, error);
    pipeline->is_stopping = true;
    pthread_cond_broadcast(&pipeline->has_emitted);
}

static bool can_start(const struct pipeline *pipeline)
{
    return pipeline->started < pipeline->submitted && !pipeline->is_stopping &&
           pipeline->output_bytes <= pipeline->most_bytes;
}

static bool wants_helper(const struct pipeline *pipeline)
{
    return can_start(pipeline) && pipeline->asked < pipeline->submitted - pipeline->started &&
           pipeline->asked + pipeline->helping + 1 < pipeline->width;
}

static void ask_for_helpers(struct pipeline *pipeline)
{
    while (wants_helper(pipeline) && pool_ask(pipeline->pool, &pipeline->task))
        pipeline->asked++;
}

static void emit(struct pipeline *pipeline, struct pipeline_item *item)
{
    if (pipeline->steps->emit && !pipeline->is_stopping) {
        pthread_mutex_unlock(&pipeline->lock);
        struct error *error =
            buffer_check(&item->out) ?: pipeline->steps->emit(pipeline->steps, item);
        pthread_mutex_lock(&pipeline->lock);
        stop_on_error(pipeline, error);
    }
    item->out.size = 0;
}

static void give_back_buffer(struct pipeline *pipeline, struct pipeline_item *item)
{
    if (item->out.bytes)
        pipeline->spares.items[pipeline->spares.count++] = item->out;
    item->out = (struct buffer){0};
}

// Whoever finishes the oldest item emits it, and all the finished ones behind it.
static void emit_what_is_done(struct pipeline *pipeline)
{
    if (pipeline->is_emitting)
        return;
    pipeline->is_emitting = true;
    for (struct pipeline_item *item; (item = item_at(pipeline, pipeline->emitted))->is_done;) {
        emit(pipeline, item);
        pipeline->input_bytes -= item->weight;
        pipeline->output_bytes -= item->out.capacity;
        give_back_buffer(pipeline, item);
        *item = (struct pipeline_item){item->slot, .pipeline = pipeline};
        pipeline->emitted++;
        pthread_cond_broadcast(&pipeline->has_emitted);
    }
    pipeline->is_emitting = false;
}

static void run_next(struct pipeline *pipeline, unsigned worker)
{
    struct pipeline_item *item = item_at(pipeline, pipeline->started++);
    item->most_held = PIPELINE_PART_SIZE;
    if (pipeline->spares.count)
        item->out = pipeline->spares.items[--pipeline->spares.count];
    ask_for_helpers(pipeline);
    pthread_mutex_unlock(&pipeline->lock);
    struct error *error = pipeline->steps->run(pipeline->steps, worker, item);
    pthread_mutex_lock(&pipeline->lock);
    stop_on_error(pipeline, error);
    if (!item->out.size && !item->out.failed)
        give_back_buffer(pipeline, item);
    pipeline->output_bytes += item->out.capacity;
    item->is_done = true;
    emit_what_is_done(pipeline);
}

// Its own number if it can, since that worker's state is in its cache.
static unsigned idle_worker(const struct pipeline *pipeline, unsigned thread)
{
    unsigned worker = thread < pipeline->width && !pipeline->is_working[thread] ? thread : 1;
    while (pipeline->is_working[worker])
        worker++;
    return worker;
}

static bool help(struct pool_task *task, unsigned thread)
{
    struct pipeline *pipeline = CONTAINER_OF(task, struct pipeline, task);
    LOCK_SCOPE(&pipeline->lock);
    pipeline->asked--;
    pipeline->helping++;
    unsigned worker = idle_worker(pipeline, thread);
    pipeline->is_working[worker] = true;
    if (can_start(pipeline))
        run_next(pipeline, worker);
    pipeline->is_working[worker] = false;
    pipeline->helping--;
    bool goes_on = wants_helper(pipeline);
    pipeline->asked += goes_on;
    return goes_on;
}

struct error *pipeline_create(struct pool *pool, struct pipeline_steps *steps, size_t slot_count,
                              size_t most_bytes, struct pipeline **ret)
{
    OWNED(pipeline) *pipeline = malloc(sizeof *pipeline);
    TRY_ALLOC(pipeline);
    *pipeline = (struct pipeline){{help},
                                  pool,
                                  steps,
                                  .most_bytes = most_bytes,
                                  .has_emitted = PTHREAD_COND_INITIALIZER,
                                  .width = pool_jobs(pool)};
    brief_mutex_init(&pipeline->lock);
    TRY_ALLOC(vector_reserve(&pipeline->spares, slot_count));
    TRY_ALLOC(pipeline->items = aligned_alloc(CACHE_LINE, slot_count * sizeof *pipeline->items));
    for (size_t slot = 0; slot < slot_count; slot++)
        pipeline->items[slot] = (struct pipeline_item){slot, .pipeline = pipeline};
    pipeline->slot_count = slot_count;
    *ret = MOVE(pipeline);
    return NULL;
}

void pipeline_destroy(struct pipeline *pipeline)
{
    if (!pipeline)
        return;
    pthread_mutex_lock(&pipeline->lock);
    pipeline->is_stopping = true;
    pthread_cond_broadcast(&pipeline->has_emitted);
    pthread_mutex_unlock(&pipeline->lock);
    pool_withdraw(pipeline->pool, &pipeline->task);
    VECTOR_FOR_EACH(spare, &pipeline->spares)
        buffer_free(spare);
    vector_free(&pipeline->spares);
    error_free(pipeline->error);
    free(pipeline->items);
    free(pipeline);
}

void pipeline_set_width(struct pipeline *pipeline, unsigned width)
{
    LOCK_SCOPE(&pipeline->lock);
    pipeline->width = MINIMUM(width, pool_jobs(pipeline->pool));
}

// Works until no more items and bytes than these are in flight, and retires what is emitted.
static struct error *work_until(struct pipeline *pipeline, size_t most_items, size_t most_bytes)
{
    pthread_mutex_lock(&pipeline->lock);
    while (!pipeline->is_stopping &&
           (pipeline->submitted - pipeline->emitted > most_items ||
            pipeline->input_bytes + pipeline->output_bytes > most_bytes)) {
        if (can_start(pipeline))
            run_next(pipeline, 0);
        else
            pthread_cond_wait(&pipeline->has_emitted, &pipeline->lock);
    }
    uint64_t emitted = pipeline->emitted;
    struct error *error = pipeline->is_stopping
                              ? MOVE(pipeline->error) ?: error_new("an earlier step has failed")
                              : NULL;
    pthread_mutex_unlock(&pipeline->lock);
    for (; !error && pipeline->steps->retire && pipeline->retired < emitted; pipeline->retired++)
        pipeline->steps->retire(pipeline->steps, pipeline->retired % pipeline->slot_count);
    return error;
}

struct error *pipeline_reserve(struct pipeline *pipeline, size_t *ret_slot)
{
    *ret_slot = pipeline->submitted % pipeline->slot_count;
    return work_until(pipeline, pipeline->slot_count - 1, pipeline->most_bytes);
}

void pipeline_submit(struct pipeline *pipeline, size_t size)
{
    LOCK_SCOPE(&pipeline->lock);
    item_at(pipeline, pipeline->submitted++)->weight = size;
    pipeline->input_bytes += size;
    ask_for_helpers(pipeline);
    while (!pipeline->asked && !pipeline->helping && can_start(pipeline))
        run_next(pipeline, 0);
}

struct error *pipeline_shorten(struct pipeline *pipeline, size_t most_items)
{
    return work_until(pipeline, most_items, pipeline->most_bytes);
}

struct error *pipeline_drain(struct pipeline *pipeline)
{
    return work_until(pipeline, 0, 0);
}

void pipeline_emit_part(struct pipeline_item *item)
{
    struct pipeline *pipeline = item->pipeline;
    LOCK_SCOPE(&pipeline->lock);
    item->held_size = item->out.size;
    while (item_at(pipeline, pipeline->emitted) != item && !pipeline->is_stopping) {
        if (item->out.size + PIPELINE_STEP_SIZE < item->most_held)
            return;
        pthread_cond_wait(&pipeline->has_emitted, &pipeline->lock);
    }
    item->held_size = 0;
    emit(pipeline, item);
}
