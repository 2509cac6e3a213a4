#include "engine/whole_rounds.h"

// So much input shows how much output the rest will give.
#define TELLING_INPUT (512 * KIB)
#define FEWEST_ROUNDS_PER_JOB 8

static void add_chunk(struct chunk *round, const struct chunk *chunk)
{
    round->stored_size += chunk->stored_size;
    round->plain_size += chunk->plain_size;
    round->cpus |= chunk->cpus;
    widen_times(&round->first_time, &round->last_time, chunk->first_time);
    widen_times(&round->first_time, &round->last_time, chunk->last_time);
}

// A marker lies between two rounds, so only chunks of one round touch.
struct error *whole_rounds_init(struct whole_rounds *whole, const struct index *index,
                                unsigned jobs)
{
    *whole = (struct whole_rounds){0};
    struct chunk *round = NULL;
    uint64_t earlier_end = 0; // The last time in the rounds before that.
    VECTOR_FOR_EACH(chunk, &index->chunks) {
        if (chunk->kind != CHUNK_SAMPLES)
            continue;
        if (!round || round->offset + round->stored_size != chunk->offset) {
            earlier_end = MAXIMUM(earlier_end, round ? round->last_time : 0);
            TRY_ALLOC(vector_push(&whole->rounds, (struct chunk){chunk->offset}));
            round = vector_last(&whole->rounds);
        }
        // Damage to a chunk that is not compressed could move a sample into any other round.
        if ((chunk->first_time && chunk->first_time < earlier_end) ||
            chunk->stored_size == chunk->plain_size ||
            chunk->plain_size > UINT32_MAX - round->plain_size ||
            chunk->stored_size > UINT32_MAX - round->stored_size) {
            vector_free(&whole->rounds);
            break;
        }
        add_chunk(round, chunk);
    }
    if (whole->rounds.count < (size_t)jobs * FEWEST_ROUNDS_PER_JOB)
        vector_free(&whole->rounds);
    return NULL;
}

void whole_rounds_free(struct whole_rounds *whole)
{
    vector_free(&whole->rounds);
}

void whole_rounds_learn(struct whole_rounds *whole, size_t input_size, size_t output_size)
{
    // The stacks have changed, which a long average would be slow to show.
    if (output_size > MOST_ROUND_OUTPUT)
        whole->input_size = whole->output_size = 0;
    whole->input_size += input_size;
    whole->output_size += output_size;
}

bool whole_rounds_are_undecided(const struct whole_rounds *whole)
{
    return whole->rounds.count && whole->input_size < TELLING_INPUT;
}

// With room for rounds that give more than the average.
static bool has_small_output(const struct whole_rounds *whole, const struct chunk *round)
{
    return !whole_rounds_are_undecided(whole) &&
           (double)whole->output_size / (double)whole->input_size * round->plain_size <=
               (double)MOST_ROUND_OUTPUT * 3 / 4;
}

const struct chunk *whole_rounds_choose(struct whole_rounds *whole, const struct chunk *chunk,
                                        uint64_t floor)
{
    if (whole->next == whole->rounds.count ||
        whole->rounds.items[whole->next].offset != chunk->offset)
        return NULL;
    const struct chunk *round = &whole->rounds.items[whole->next++];
    // Then the records of the other rounds are placed up to its first time, or else after it.
    bool has_own_place = floor <= round->first_time && round->first_time < round->last_time;
    if (!has_own_place || round->plain_size > LARGEST_WHOLE_ROUND ||
        !has_small_output(whole, round))
        return NULL;
    whole->taken_until = round->offset + round->stored_size;
    return round;
}
