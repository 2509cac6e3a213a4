// Batches on their way from the threads that drain rings to the one that annotates them.
#pragma once

#include <pthread.h>

#include "record/annotator.h"

// With so much waiting, records stay in the rings, where the kernel counts what does not fit.
#define MAX_QUEUED_BYTES (256 * MIB)

struct batch_queue {
    pthread_mutex_t lock;
    pthread_cond_t has_changed;
    VECTOR(struct batch) batches;
    size_t taken; // From the front of `batches`.
    size_t bytes;
    VECTOR(struct buffer) spares;
    bool is_closed;
};

#define BATCH_QUEUE_INITIALIZER                                                                    \
    ((struct batch_queue){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER})
void batch_queue_free(struct batch_queue *queue);

bool batch_queue_is_full(struct batch_queue *queue);
// Takes the batch's buffer and leaves an empty one. It never waits.
MUST_USE struct error *batch_queue_put(struct batch_queue *queue, struct batch *batch);
// Takes the batch's old buffer for reuse, and waits for the next. False after the last.
bool batch_queue_take(struct batch_queue *queue, struct batch *batch);
void batch_queue_close(struct batch_queue *queue);
