// Hands batches to the workers, and their output to the sink in order.
//
// One thread feeds it. That thread is also worker 0: whenever it would have to wait, it works.
#pragma once

#include "engine/batch.h"

struct batch_runner {
    struct error *(*run)(struct batch_runner *self, unsigned worker, struct batch *batch);
};

struct queue;

MUST_USE struct error *queue_create(unsigned jobs, struct batch_runner *runner, struct sink *sink,
                                    struct queue **ret);
// Abandons the batches that have not begun, and waits for the others.
void queue_stop(struct queue *queue);
void queue_destroy(struct queue *queue);
DEFINE_OWNED(queue, queue_destroy)

// The batch to fill next, as its last use left it. Batches come back in the order they were used.
// A worker's error is returned from here or from queue_drain().
MUST_USE struct error *queue_obtain(struct queue *queue, struct batch **ret);
// Submits the batch that was obtained last.
void queue_submit(struct queue *queue);
// Returns when all that was submitted is done and emitted.
MUST_USE struct error *queue_drain(struct queue *queue);

// For collecting what the batches hold after queue_drain(). NULL past the last.
struct batch *queue_batch_at(struct queue *queue, size_t index);
