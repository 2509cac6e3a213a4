#include "base/parallel.h"

#include <sched.h>
#include <stdatomic.h>

struct crew {
    struct parallel_work *work;
    size_t piece_count;
    atomic_size_t next_piece;
};

struct member {
    struct crew *crew;
    unsigned index;
    pthread_t thread;
    struct error *error;
    size_t failed_piece;
};

unsigned available_cpus(void)
{
    cpu_set_t allowed;
    long count = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                     ? CPU_COUNT(&allowed)
                     : sysconf(_SC_NPROCESSORS_ONLN);
    return (unsigned)MINIMUM(MAXIMUM(count, 1), MAX_JOBS);
}

static void *take_pieces(void *argument)
{
    struct member *member = argument;
    struct crew *crew = member->crew;
    for (size_t piece; (piece = atomic_fetch_add(&crew->next_piece, 1)) < crew->piece_count;) {
        member->error = crew->work->run(crew->work, member->index, piece);
        if (member->error) {
            member->failed_piece = piece;
            atomic_store(&crew->next_piece, crew->piece_count);
        }
    }
    return NULL;
}

struct error *parallel_for(unsigned jobs, size_t piece_count, struct parallel_work *work)
{
    struct crew crew = {work, piece_count, 0};
    struct member members[MAX_JOBS];
    members[0] = (struct member){.crew = &crew};
    unsigned started = 1;
    for (; started < MINIMUM(jobs, MAX_JOBS) && started < piece_count; started++) {
        members[started] = (struct member){.crew = &crew, .index = started};
        if (pthread_create(&members[started].thread, NULL, take_pieces, &members[started]) != 0)
            break;
    }
    take_pieces(&members[0]);

    struct member *first = &members[0];
    for (struct member *other = members + 1; other < members + started; other++) {
        pthread_join(other->thread, NULL);
        if (other->error && (!first->error || other->failed_piece < first->failed_piece)) {
            error_free(first->error);
            first = other;
        } else {
            error_free(other->error);
        }
    }
    return first->error;
}
