#include "timeline/lives.h"

// Samples follow an EXIT for as long as the kernel takes to tear the thread down. They need its
// name, which is cheap to keep, but soon none of its mappings.
static const uint64_t remembered_for[LIFE_KINDS] = {
    [LIFE_OF_THREAD] = 10 * NANOSECONDS_PER_SECOND,
    [LIFE_OF_PROCESS] = NANOSECONDS_PER_SECOND,
};

static struct error *lose_thread(struct lives *lives, enum life_kind kind, int32_t id,
                                 uint64_t time)
{
    struct life *life = life_map_find(&lives->of[kind], id);
    if (!life || --life->threads)
        return NULL;
    life->ended_at = time;
    TRY_ALLOC(vector_push(&lives->endings[kind].queue, (struct ending){time, id}));
    return NULL;
}

struct error *lives_end(struct lives *lives, int32_t tid, uint64_t time)
{
    const struct life *thread = life_map_find(&lives->of[LIFE_OF_THREAD], tid);
    if (!thread || !thread->threads)
        return NULL;
    TRY(lose_thread(lives, LIFE_OF_PROCESS, thread->pid, time));
    return lose_thread(lives, LIFE_OF_THREAD, tid, time);
}

struct error *lives_begin(struct lives *lives, int32_t pid, int32_t tid, uint64_t time)
{
    struct life *thread = life_map_insert(&lives->of[LIFE_OF_THREAD], tid, NULL);
    TRY_ALLOC(thread);
    if (thread->threads && thread->pid == pid)
        return NULL;
    TRY(lives_end(lives, tid, time));
    struct life *process = life_map_insert(&lives->of[LIFE_OF_PROCESS], pid, NULL);
    TRY_ALLOC(process);
    process->threads++;
    *thread = (struct life){.pid = pid, .threads = 1};
    return NULL;
}

bool lives_take_forgotten(struct lives *lives, enum life_kind kind, uint64_t now,
                          struct ending *ret)
{
    __typeof__(lives->endings[0]) *endings = &lives->endings[kind];
    if (endings->first > endings->queue.count / 2) {
        vector_drop_front(&endings->queue, endings->first);
        endings->first = 0;
    }
    while (endings->first < endings->queue.count) {
        struct ending ending = endings->queue.items[endings->first];
        if (now - ending.time < remembered_for[kind])
            return false;
        endings->first++;
        const struct life *life = life_map_find(&lives->of[kind], ending.id);
        if (life && !life->threads && life->ended_at == ending.time) {
            life_map_remove(&lives->of[kind], ending.id);
            *ret = (struct ending){ending.time + remembered_for[kind], ending.id};
            return true;
        }
    }
    return false;
}

void lives_free(struct lives *lives)
{
    for (unsigned kind = 0; kind < LIFE_KINDS; kind++) {
        life_map_free(&lives->of[kind]);
        vector_free(&lives->endings[kind].queue);
    }
}
