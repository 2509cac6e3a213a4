#include "record/packers.h"

#include "base/parallel.h"

#define MAX_WAITING_BYTES (64 * MIB)

struct packer_thread {
    struct packers *shared;
    struct packer *packer;
    pthread_t thread;
    bool is_running;
};

struct packers {
    const struct header *header;
    struct output *output;
    struct halt *halt;
    VECTOR(struct packer_thread) threads;

    pthread_mutex_t lock;
    pthread_cond_t has_work, has_progressed;
    VECTOR(struct parcel) waiting;
    VECTOR(struct round) spares; // It has room for one for each thread.
    size_t waiting_bytes;
    uint64_t taken, delivered; // Numbers of parcels.
    bool is_closed, has_failed;
};

static size_t weight_of(const struct parcel *parcel)
{
    return parcel->round.metadata.capacity + parcel->round.samples.capacity + sizeof *parcel;
}

static bool take_parcel(struct packers *packers, struct parcel *ret, uint64_t *ret_turn)
{
    LOCK_SCOPE(&packers->lock);
    while (!packers->waiting.count && !packers->is_closed)
        pthread_cond_wait(&packers->has_work, &packers->lock);
    if (!packers->waiting.count)
        return false;
    *ret = packers->waiting.items[0];
    vector_drop_front(&packers->waiting, 1);
    packers->waiting_bytes -= weight_of(ret);
    *ret_turn = packers->taken++;
    return true;
}

// False if the output has failed.
static bool await_turn(struct packers *packers, uint64_t turn)
{
    LOCK_SCOPE(&packers->lock);
    while (packers->delivered != turn)
        pthread_cond_wait(&packers->has_progressed, &packers->lock);
    return !packers->has_failed;
}

static void end_turn(struct packers *packers, struct round *round, bool has_failed)
{
    round_clear(round);
    LOCK_SCOPE(&packers->lock);
    if (packers->spares.count < packers->spares.capacity)
        packers->spares.items[packers->spares.count++] = *round;
    else
        round_free(round);
    packers->has_failed |= has_failed;
    packers->delivered++;
    pthread_cond_broadcast(&packers->has_progressed);
}

static void *run_packer(void *argument)
{
    struct packer_thread *self = argument;
    struct packers *packers = self->shared;
    pthread_setname_np(pthread_self(), "perfmill-pack");
    struct parcel parcel;
    for (uint64_t turn = 0; take_parcel(packers, &parcel, &turn);) {
        struct error *error = round_pack(&parcel.round, self->packer, packers->header);
        if (await_turn(packers, turn) && !error)
            error = output_put(packers->output, &parcel);
        end_turn(packers, &parcel.round, halt_on_error(packers->halt, error));
    }
    return NULL;
}

DEFINE_OWNED(packers, packers_stop)

struct error *packers_start(unsigned count, int compression_level, const struct header *header,
                            struct output *output, struct halt *halt, struct packers **ret)
{
    OWNED(packers) *packers = malloc(sizeof *packers);
    TRY_ALLOC(packers);
    *packers = (struct packers){header,
                                output,
                                halt,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .has_work = PTHREAD_COND_INITIALIZER,
                                .has_progressed = PTHREAD_COND_INITIALIZER};
    TRY_ALLOC(vector_resize(&packers->threads, count) && vector_reserve(&packers->spares, count));
    VECTOR_FOR_EACH(thread, &packers->threads) {
        thread->shared = packers;
        TRY(packer_create(compression_level, &thread->packer));
        int refusal = pthread_create(&thread->thread, NULL, run_packer, thread);
        if (refusal)
            return error_system(refusal, "cannot start a thread");
        thread->is_running = true;
    }
    *ret = MOVE(packers);
    return NULL;
}

struct error *packers_submit(struct packers *packers, struct parcel *parcel)
{
    LOCK_SCOPE(&packers->lock);
    while (packers->waiting_bytes > MAX_WAITING_BYTES)
        pthread_cond_wait(&packers->has_progressed, &packers->lock);
    TRY_ALLOC(vector_push(&packers->waiting, *parcel));
    packers->waiting_bytes += weight_of(parcel);
    *parcel = (struct parcel){0};
    if (packers->spares.count)
        parcel->round = packers->spares.items[--packers->spares.count];
    pthread_cond_signal(&packers->has_work);
    return NULL;
}

bool packers_stop(struct packers *packers)
{
    if (!packers)
        return true;
    pthread_mutex_lock(&packers->lock);
    packers->is_closed = true;
    pthread_cond_broadcast(&packers->has_work);
    pthread_mutex_unlock(&packers->lock);
    VECTOR_FOR_EACH(thread, &packers->threads) {
        if (thread->is_running)
            pthread_join(thread->thread, NULL);
        if (thread->packer)
            packer_destroy(thread->packer);
    }
    VECTOR_FOR_EACH(spare, &packers->spares)
        round_free(spare);
    bool has_succeeded = !packers->has_failed;
    vector_free(&packers->threads);
    vector_free(&packers->waiting);
    vector_free(&packers->spares);
    free(packers);
    return has_succeeded;
}
