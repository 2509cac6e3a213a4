#include "record/batch_queue.h"

#include "base/parallel.h"

#define MOST_SPARES 16

void batch_queue_free(struct batch_queue *queue)
{
    for (size_t i = queue->taken; i < queue->batches.count; i++)
        buffer_free(&queue->batches.items[i].records);
    VECTOR_FOR_EACH(spare, &queue->spares)
        buffer_free(spare);
    vector_free(&queue->batches);
    vector_free(&queue->spares);
}

bool batch_queue_is_full(struct batch_queue *queue)
{
    LOCK_SCOPE(&queue->lock);
    return queue->bytes >= MAX_QUEUED_BYTES;
}

// Empty batches count too, or they would pile up without end behind a reader that has stalled.
static size_t weight_of(const struct batch *batch)
{
    return batch->records.capacity + sizeof *batch;
}

struct error *batch_queue_put(struct batch_queue *queue, struct batch *batch)
{
    TRY(buffer_check(&batch->records));
    LOCK_SCOPE(&queue->lock);
    struct batch given = *batch;
    if (!given.records.size)
        given.records = (struct buffer){0};
    TRY_ALLOC(vector_push(&queue->batches, given));
    queue->bytes += weight_of(&given);
    if (given.records.size)
        batch->records =
            queue->spares.count ? queue->spares.items[--queue->spares.count] : (struct buffer){0};
    pthread_cond_signal(&queue->has_changed);
    return NULL;
}

bool batch_queue_take(struct batch_queue *queue, struct batch *batch)
{
    SCOPED(buffer_free) struct buffer used = batch->records;
    used.size = 0;
    *batch = (struct batch){0};
    LOCK_SCOPE(&queue->lock);
    if (used.capacity && queue->spares.count < MOST_SPARES && vector_push(&queue->spares, used))
        used = (struct buffer){0};
    while (queue->taken == queue->batches.count && !queue->is_closed)
        pthread_cond_wait(&queue->has_changed, &queue->lock);
    if (queue->taken == queue->batches.count)
        return false;
    *batch = queue->batches.items[queue->taken++];
    queue->bytes -= weight_of(batch);
    if (queue->taken * 2 >= queue->batches.count) {
        vector_drop_front(&queue->batches, queue->taken);
        queue->taken = 0;
    }
    return true;
}

void batch_queue_close(struct batch_queue *queue)
{
    LOCK_SCOPE(&queue->lock);
    queue->is_closed = true;
    pthread_cond_signal(&queue->has_changed);
}
