#include "engine/engine.h"

#include "engine/feeder.h"
#include "engine/worker.h"

struct engine {
    struct batch_runner runner;
    struct recording *recording;
    struct sink *sink;
    struct worker *workers[MAX_JOBS]; // Each is made by its thread, when first needed.
};

static struct error *run_batch(struct batch_runner *self, unsigned index, struct batch *batch)
{
    struct engine *engine = CONTAINER_OF(self, struct engine, runner);
    if (!engine->workers[index])
        TRY(worker_create(engine->recording, engine->sink, index, &engine->workers[index]));
    return worker_run(engine->workers[index], batch);
}

static void engine_free(struct engine *engine)
{
    for (size_t i = 0; i < MAX_JOBS; i++)
        worker_destroy(engine->workers[i]);
}

static bool has_stack_copies(const struct header *header)
{
    VECTOR_FOR_EACH(event, &header->events) {
        if (event_samples(*event, PERF_SAMPLE_STACK_USER))
            return true;
    }
    return false;
}

static struct error *sum_tallies(const struct engine *engine)
{
    size_t event_count = recording_header(engine->recording)->events.count;
    AUTO_FREE struct event_tally *events = calloc(event_count, sizeof *events);
    TRY_ALLOC(events);
    struct tally sum = {events};
    for (size_t i = 0; i < MAX_JOBS; i++) {
        if (engine->workers[i])
            tally_merge(&sum, worker_tally(engine->workers[i]), event_count);
    }
    tally_conclude(&sum, event_count, &engine->recording->totals);
    return NULL;
}

struct error *engine_run(struct recording *recording, struct sink *sink)
{
    const struct header *header = recording_header(recording);
    if (sink->detail == DETAIL_STACK && has_stack_copies(header))
        TRY(unwind_tables_create(header, recording->notifier, &recording->unwind_tables));
    SCOPED(engine_free) struct engine engine = {{run_batch}, recording, sink};
    OWNED(queue) *queue = NULL;
    TRY(queue_create(recording->jobs, &engine.runner, sink, &queue));
    struct error *error = feed(recording, sink, queue);
    warm_up_end(&recording->warm_up);
    notify_progress(recording->notifier, NULL, 0, 0);
    TRY(error);
    for (size_t i = 0; i < MAX_JOBS; i++) {
        if (engine.workers[i])
            TRY(worker_finish(engine.workers[i]));
    }
    TRY(unwind_tables_check(recording->unwind_tables));
    TRY(binaries_check(recording->binaries));
    return sum_tallies(&engine);
}
