// A value is texts and a number. Of millions of items, long stretches differ only in the number, so
// the texts are compared once for each stretch, and the items are then sorted by numbers alone.
#include "view/report/ranking.h"

#include <stdatomic.h>

#include "base/containers/sort.h"
#include "base/parallel_sort.h"
#include "base/text.h"

#define STRETCHES_IN_A_SLICE 1024

struct numbering {
    struct ranking *ranking;
    keyed_list items;
    const uint32_t *tiebreaks; // Or NULL.
    size_t *first_ranks;       // By slice.
};

static void numbering_free(struct numbering *numbering)
{
    vector_free(&numbering->items);
    free(numbering->first_ranks);
}

static ALWAYS_INLINE bool begins_rank(const struct numbering *numbering, size_t at)
{
    const struct keyed_index *item = &numbering->items.items[at];
    return begins_run(&numbering->items, at) ||
           (numbering->tiebreaks &&
            numbering->tiebreaks[item->index] != numbering->tiebreaks[item[-1].index]);
}

static struct error *count_ranks(struct numbering *numbering, struct slice slice)
{
    size_t count = 0;
    for (size_t i = slice.first; i < slice.end; i++)
        count += begins_rank(numbering, i);
    numbering->first_ranks[slice.number] = count;
    return NULL;
}
DEFINE_IN_SLICES(count_ranks, struct numbering, SLICE_SIZE)

static struct error *give_ranks(struct numbering *numbering, struct slice slice)
{
    uint32_t count = (uint32_t)numbering->first_ranks[slice.number];
    for (size_t i = slice.first; i < slice.end; i++) {
        uint32_t item = numbering->items.items[i].index;
        if (begins_rank(numbering, i))
            numbering->ranking->examples.items[count++] = item;
        numbering->ranking->ranks.items[item] = count - 1;
    }
    return NULL;
}
DEFINE_IN_SLICES(give_ranks, struct numbering, SLICE_SIZE)

static struct error *rank_by_numbers(struct pool *pool, struct numbering *numbering)
{
    size_t count = numbering->items.count;
    TRY(parallel_sort(pool, &numbering->items, numbering->tiebreaks));
    TRY_ALLOC(numbering->first_ranks = new_slice_counts(count));
    TRY(count_ranks_in_slices(pool, count, numbering));
    size_t rank_count = counts_to_starts(numbering->first_ranks, count_slices(count, SLICE_SIZE));
    TRY_ALLOC(vector_resize_unset(&numbering->ranking->ranks, count) &&
              vector_resize_unset(&numbering->ranking->examples, rank_count));
    return give_ranks_in_slices(pool, count, numbering);
}

// Neighbouring items whose values have the same texts.
struct stretch {
    struct key_value value; // Of the first.
    uint32_t first, end;
    uint32_t first_text_rank, texts_rank;
};

typedef VECTOR(struct stretch) stretch_list;

struct ranker {
    const struct profile *profile;
    const struct key *key;
    VECTOR(stretch_list) stretches; // By slice.
    atomic_bool has_numbers, has_preferences;
    struct ranking by_texts;
    struct numbering numbering;
};

static void ranker_free(struct ranker *ranker)
{
    VECTOR_FOR_EACH(stretches, &ranker->stretches)
        vector_free(stretches);
    vector_free(&ranker->stretches);
    ranking_free(&ranker->by_texts);
    numbering_free(&ranker->numbering);
}

static struct error *find_stretches(struct ranker *ranker, struct slice slice)
{
    stretch_list *stretches = &ranker->stretches.items[slice.number];
    struct stretch *last = NULL;
    uint64_t numbers = 0;
    uint64_t preferences = 0;
    for (uint32_t item = (uint32_t)slice.first; item < slice.end; item++) {
        struct key_value value = ranker->key->value(ranker->profile, item);
        numbers |= value.number;
        preferences |= value.preference;
        if (!last || value.text != last->value.text || value.variant != last->value.variant ||
            value.scope != last->value.scope) {
            TRY_ALLOC(vector_push(stretches, (struct stretch){value, item}));
            last = vector_last(stretches);
        }
        last->end = item + 1;
    }
    if (numbers)
        ranker->has_numbers = true;
    if (preferences)
        ranker->has_preferences = true;
    return NULL;
}
DEFINE_IN_SLICES(find_stretches, struct ranker, SLICE_SIZE)

static ALWAYS_INLINE int compare_texts(const struct key_value *a, const struct key_value *b)
{
    return compare_optional_strings(a->text, b->text)
               ?: compare_optional_strings(a->variant, b->variant)
               ?: compare_optional_strings(a->scope, b->scope);
}

#define STRETCH_BEFORE(a, b) (compare_texts(&(*(a))->value, &(*(b))->value) < 0)
DEFINE_SORT(sort_stretches, struct stretch *, STRETCH_BEFORE)

// Sorted slices make the sort of the whole a mere merge.
static struct error *sort_slice(struct stretch **stretches, struct slice slice)
{
    TRY_ALLOC(sort_stretches(stretches + slice.first, slice.end - slice.first));
    return NULL;
}
DEFINE_IN_SLICES(sort_slice, struct stretch *, STRETCHES_IN_A_SLICE)

static struct error *rank_stretches(struct ranker *ranker)
{
    SCOPED_VECTOR(struct stretch *) sorted = {0};
    VECTOR_FOR_EACH(stretches, &ranker->stretches) {
        VECTOR_FOR_EACH(stretch, stretches)
            TRY_ALLOC(vector_push(&sorted, stretch));
    }
    TRY(sort_slice_in_slices(ranker->profile->pool, sorted.count, sorted.items));
    TRY_ALLOC(sort_stretches(sorted.items, sorted.count));
    for (size_t i = 0; i < sorted.count; i++) {
        struct stretch *stretch = sorted.items[i];
        const struct stretch *previous = i ? sorted.items[i - 1] : NULL;
        bool has_new_text =
            !previous || compare_optional_strings(previous->value.text, stretch->value.text);
        if (has_new_text || compare_texts(&previous->value, &stretch->value))
            TRY_ALLOC(vector_push(&ranker->by_texts.examples, stretch->first));
        stretch->texts_rank = (uint32_t)ranker->by_texts.examples.count - 1;
        stretch->first_text_rank = has_new_text ? stretch->texts_rank : previous->first_text_rank;
    }
    return NULL;
}

static struct error *spread_ranks(struct ranker *ranker, struct slice slice)
{
    struct keyed_index *keys = ranker->numbering.items.items;
    VECTOR_FOR_EACH(stretch, &ranker->stretches.items[slice.number]) {
        for (uint32_t item = stretch->first; item < stretch->end; item++) {
            ranker->by_texts.ranks.items[item] = stretch->texts_rank;
            if (keys)
                keys[item] = (struct keyed_index){ranker->key->value(ranker->profile, item).number,
                                                  item, stretch->first_text_rank};
        }
    }
    return NULL;
}
DEFINE_IN_SLICES(spread_ranks, struct ranker, SLICE_SIZE)

static void prefer_examples(const struct ranker *ranker, struct ranking *ranking)
{
    for (uint32_t item = 0; item < ranking->ranks.count; item++) {
        uint32_t *example = &ranking->examples.items[ranking->ranks.items[item]];
        if (ranker->key->value(ranker->profile, item).preference >
            ranker->key->value(ranker->profile, *example).preference)
            *example = item;
    }
}

struct error *ranking_make(struct ranking *ranking, const struct profile *profile,
                           const struct key *key)
{
    size_t count = key_item_count(profile, key->source);
    SCOPED(ranker_free) struct ranker ranker = {profile, key, .numbering = {ranking}};
    TRY_ALLOC(vector_resize(&ranker.stretches, count_slices(count, SLICE_SIZE)));
    TRY(find_stretches_in_slices(profile->pool, count, &ranker));
    TRY(rank_stretches(&ranker));
    TRY_ALLOC(vector_resize_unset(&ranker.by_texts.ranks, count) &&
              vector_resize_unset(&ranker.numbering.items, ranker.has_numbers ? count : 0));
    TRY(spread_ranks_in_slices(profile->pool, count, &ranker));
    if (ranker.has_numbers) {
        ranker.numbering.tiebreaks = ranker.by_texts.ranks.items;
        TRY(rank_by_numbers(profile->pool, &ranker.numbering));
    } else {
        *ranking = ranker.by_texts;
        ranker.by_texts = (struct ranking){0};
    }
    if (ranker.has_preferences)
        prefer_examples(&ranker, ranking);
    return NULL;
}

struct refiner {
    const struct ranking *coarse, *other;
    atomic_bool splits;
    struct numbering numbering;
};

static void refiner_free(struct refiner *refiner)
{
    numbering_free(&refiner->numbering);
}

static struct error *look_for_split(struct refiner *refiner, struct slice slice)
{
    const uint32_t *ranks = refiner->other->ranks.items;
    bool splits = false;
    for (size_t i = slice.first; i < slice.end; i++)
        splits |=
            ranks[i] != ranks[refiner->coarse->examples.items[refiner->coarse->ranks.items[i]]];
    if (splits)
        refiner->splits = true;
    return NULL;
}
DEFINE_IN_SLICES(look_for_split, struct refiner, SLICE_SIZE)

static struct error *pair_ranks(struct refiner *refiner, struct slice slice)
{
    for (size_t i = slice.first; i < slice.end; i++)
        refiner->numbering.items.items[i] = (struct keyed_index){
            refiner->other->ranks.items[i], (uint32_t)i, refiner->coarse->ranks.items[i]};
    return NULL;
}
DEFINE_IN_SLICES(pair_ranks, struct refiner, SLICE_SIZE)

struct error *ranking_refine(struct pool *pool, const struct ranking *coarse,
                             const struct ranking *other, struct ranking *ret)
{
    size_t count = coarse->ranks.count;
    SCOPED(refiner_free) struct refiner refiner = {coarse, other, .numbering = {ret}};
    TRY(look_for_split_in_slices(pool, count, &refiner));
    if (!refiner.splits)
        return NULL;
    TRY_ALLOC(vector_resize_unset(&refiner.numbering.items, count));
    TRY(pair_ranks_in_slices(pool, count, &refiner));
    return rank_by_numbers(pool, &refiner.numbering);
}

void ranking_free(struct ranking *ranking)
{
    vector_free(&ranking->ranks);
    vector_free(&ranking->examples);
}
