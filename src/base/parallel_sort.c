// A sample sort. Keys drawn from the list cut the range of all keys into buckets that hold about
// equally many items, however skewed the keys are. Stretches of the list are dealt into the buckets
// side by side, each into places of its own that follow those of the stretch before, which keeps
// the sort stable. Then each bucket is sorted by itself.
//
// Even on one thread that beats a radix sort of the whole: an item crosses memory once, and a
// bucket's passes stay in the cache.
#include "base/parallel_sort.h"

#include "base/containers/hash.h"
#include "base/pages.h"

#define BUCKET_SIZE 4096
#define MOST_BUCKETS 2048
#define SAMPLES_PER_BUCKET 4
#define MOST_STRETCHES 256
#define SEARCHES_AT_ONCE 32
#define GUESSES 1024

struct sorter {
    struct keyed_index *items, *dealt;
    const uint32_t *tiebreaks;
    size_t count, stretch_size;
    VECTOR(__uint128_t) bounds; // The lowest key of each bucket.
    VECTOR(uint16_t) buckets;   // By item.
    VECTOR(uint32_t) places;    // By stretch, and then by bucket.
};

static void sorter_free(struct sorter *sorter)
{
    free(sorter->dealt);
    vector_free(&sorter->bounds);
    vector_free(&sorter->buckets);
    vector_free(&sorter->places);
}

static void sort_and_break_ties(struct keyed_index *items, size_t count,
                                struct keyed_index *scratch, const uint32_t *tiebreaks)
{
    radix_sort(items, count, scratch);
    for (size_t first = 0, end = 0; tiebreaks && first < count; first = end) {
        end = end_of_run(&(keyed_list){items, count}, first);
        if (end - first == 1)
            continue;
        uint64_t key = items[first].key;
        for (size_t i = first; i < end; i++)
            items[i].key = tiebreaks[items[i].index];
        radix_sort(items + first, end - first, scratch);
        for (size_t i = first; i < end; i++)
            items[i].key = key;
    }
}

// A key that is drawn again and again gets a bucket to itself, which needs no sorting.
static struct error *choose_bounds(struct sorter *sorter)
{
    size_t wanted = MINIMUM(sorter->count / BUCKET_SIZE, MOST_BUCKETS);
    size_t count = wanted * SAMPLES_PER_BUCKET;
    struct keyed_index *drawn = sorter->dealt;
    for (size_t i = 0; i < count; i++)
        drawn[i] = sorter->items[hash_u64(i) % sorter->count];
    radix_sort(drawn, count, drawn + count);
    TRY_ALLOC(vector_push(&sorter->bounds, 0));
    for (size_t i = SAMPLES_PER_BUCKET; i < count; i += SAMPLES_PER_BUCKET) {
        __uint128_t key = whole_key(&drawn[i]);
        if (key >= *vector_last(&sorter->bounds))
            TRY_ALLOC(vector_push(&sorter->bounds, key + (key == *vector_last(&sorter->bounds))));
    }
    TRY_ALLOC(vector_push(&sorter->bounds, ~(__uint128_t)0));
    sorter->bounds.count--; // The last only ends the last bucket.
    return NULL;
}

static ALWAYS_INLINE bool bucket_holds(const __uint128_t *bounds, size_t bucket,
                                       const struct keyed_index *item)
{
    return whole_key(item) - bounds[bucket] < bounds[bucket + 1] - bounds[bucket];
}

static ALWAYS_INLINE size_t guess_slot(const struct keyed_index *item)
{
    return hash_pair(item->key, item->group) % GUESSES;
}

// Where few keys are distinct, the bucket that was last found for a key's hash is mostly right. For
// the others, each step of a search waits for the one before, so several searches take turns.
static ALWAYS_INLINE void find_buckets(const struct sorter *sorter, const struct keyed_index *items,
                                       size_t count, uint16_t *guesses, uint16_t *ret)
{
    const __uint128_t *bounds = sorter->bounds.items;
    uint8_t sought[SEARCHES_AT_ONCE] = {0};
    size_t searches = 0;
    for (size_t i = 0; i < count; i++) {
        ret[i] = guesses[guess_slot(&items[i])];
        sought[searches] = (uint8_t)i;
        searches += !bucket_holds(bounds, ret[i], &items[i]);
    }
    size_t found[SEARCHES_AT_ONCE] = {0};
    for (size_t left = sorter->bounds.count; searches && left > 1; left -= left / 2) {
        for (size_t i = 0; i < searches; i++)
            found[i] +=
                left / 2 & -(size_t)(bounds[found[i] + left / 2] <= whole_key(&items[sought[i]]));
    }
    for (size_t i = 0; i < searches; i++)
        ret[sought[i]] = guesses[guess_slot(&items[sought[i]])] = (uint16_t)found[i];
}

static struct error *count_stretch(struct sorter *sorter, struct slice stretch)
{
    const struct keyed_index *items = sorter->items;
    const __uint128_t *bounds = sorter->bounds.items;
    uint16_t *buckets = sorter->buckets.items;
    uint32_t *counts = &sorter->places.items[stretch.number * sorter->bounds.count];
    size_t end = MINIMUM((stretch.number + 1) * sorter->stretch_size, sorter->count);
    uint16_t guesses[GUESSES] = {0};
    uint16_t bucket = 0;
    for (size_t at = stretch.number * sorter->stretch_size; at < end;) {
        // Neighbours mostly have keys that are near each other.
        size_t first = at;
        while (at < end && bucket_holds(bounds, bucket, &items[at]))
            buckets[at++] = bucket;
        counts[bucket] += at - first;
        size_t count = MINIMUM(end - at, SEARCHES_AT_ONCE);
        find_buckets(sorter, items + at, count, guesses, buckets + at);
        while (count--)
            counts[bucket = buckets[at++]]++;
    }
    return NULL;
}
DEFINE_IN_SLICES(count_stretch, struct sorter, 1)

static void turn_counts_into_places(struct sorter *sorter)
{
    uint32_t total = 0;
    for (size_t bucket = 0; bucket < sorter->bounds.count; bucket++) {
        for (size_t at = bucket; at < sorter->places.count; at += sorter->bounds.count) {
            total += sorter->places.items[at];
            sorter->places.items[at] = total - sorter->places.items[at];
        }
    }
}

static struct error *deal_stretch(struct sorter *sorter, struct slice stretch)
{
    uint32_t *places = &sorter->places.items[stretch.number * sorter->bounds.count];
    size_t end = MINIMUM((stretch.number + 1) * sorter->stretch_size, sorter->count);
    for (size_t i = stretch.number * sorter->stretch_size; i < end; i++)
        sorter->dealt[places[sorter->buckets.items[i]]++] = sorter->items[i];
    return NULL;
}
DEFINE_IN_SLICES(deal_stretch, struct sorter, 1)

static struct error *sort_bucket(struct sorter *sorter, struct slice bucket)
{
    // By now the last stretch's places have moved on to the ends of the buckets.
    const uint32_t *ends = &sorter->places.items[sorter->places.count - sorter->bounds.count];
    size_t first = bucket.number ? ends[bucket.number - 1] : 0;
    sort_and_break_ties(sorter->dealt + first, ends[bucket.number] - first, sorter->items + first,
                        sorter->tiebreaks);
    return NULL;
}
DEFINE_IN_SLICES(sort_bucket, struct sorter, 1)

struct error *parallel_sort(struct pool *pool, keyed_list *list, const uint32_t *tiebreaks)
{
    size_t count = list->count;
    if (count < 2)
        return NULL;
    SCOPED(sorter_free)
    struct sorter sorter = {list->items, malloc(count * sizeof *list->items), tiebreaks, count};
    TRY_ALLOC(sorter.dealt && count <= UINT32_MAX);
    pages_prefer_huge(sorter.dealt);
    if (count < 4 * BUCKET_SIZE) {
        sort_and_break_ties(list->items, count, sorter.dealt, tiebreaks);
        return NULL;
    }
    TRY(choose_bounds(&sorter));
    sorter.stretch_size = MAXIMUM(count_slices(count, MOST_STRETCHES), SLICE_SIZE);
    size_t stretches = count_slices(count, sorter.stretch_size);
    TRY_ALLOC(vector_reserve(&sorter.buckets, count) &&
              vector_resize(&sorter.places, stretches * sorter.bounds.count));
    TRY(count_stretch_in_slices(pool, stretches, &sorter));
    turn_counts_into_places(&sorter);
    TRY(deal_stretch_in_slices(pool, stretches, &sorter));
    TRY(sort_bucket_in_slices(pool, sorter.bounds.count, &sorter));
    *list = (keyed_list){sorter.dealt, count, count};
    sorter.dealt = sorter.items;
    return NULL;
}

struct run_counter {
    const keyed_list *sorted;
    size_t *counts;
};

static struct error *count_slice(struct run_counter *counter, struct slice slice)
{
    size_t count = 0;
    for (size_t i = slice.first; i < slice.end; i++)
        count += begins_run(counter->sorted, i);
    counter->counts[slice.number] = count;
    return NULL;
}
DEFINE_IN_SLICES(count_slice, struct run_counter, SLICE_SIZE)

struct error *count_runs(struct pool *pool, const keyed_list *sorted, size_t *ret_before,
                         size_t *ret)
{
    TRY(count_slice_in_slices(pool, sorted->count, &(struct run_counter){sorted, ret_before}));
    *ret = counts_to_starts(ret_before, count_slices(sorted->count, SLICE_SIZE));
    return NULL;
}
