// The parallel sort against the C library's, on seeded keys of every shape.
#include "base/parallel_sort.h"
#include "checks.h"

enum shape {
    SCATTERED,
    FEW_KEYS,
    ONE_KEY,
    ONE_HEAVY_KEY,
    ASCENDING,
    DESCENDING,
    EXTREME,
    SHAPES
};

// On both sides of the size at which buckets are first used, and of a whole number of slices.
static const size_t sizes[] = {0, 1, 2, 50, 100, 3000, 2 * SLICE_SIZE - 1, 2 * SLICE_SIZE, 50001};

static struct keyed_index draw(enum shape shape, uint32_t index, uint64_t *seed)
{
    uint64_t any = random_below(seed, UINT64_MAX);
    switch (shape) {
    case SCATTERED:
        return (struct keyed_index){any, index, any % 5};
    case FEW_KEYS:
        return (struct keyed_index){any % 7, index, any % 2};
    case ONE_HEAVY_KEY:
        return (struct keyed_index){any % 10 ? 500 : any % 1001, index};
    case ASCENDING:
        return (struct keyed_index){index / 3, index};
    case DESCENDING:
        return (struct keyed_index){any % 3, index, UINT32_MAX - index / 100};
    case EXTREME:
        return (struct keyed_index){-(any % 2), index, -(uint32_t)(any / 2 % 2)};
    default:
        return (struct keyed_index){42, index};
    }
}

static int compare_stably(const void *left, const void *right, void *tiebreaks)
{
    const struct keyed_index *a = left;
    const struct keyed_index *b = right;
    const uint32_t *ties = tiebreaks;
    if (whole_key(a) != whole_key(b))
        return whole_key(a) < whole_key(b) ? -1 : 1;
    if (ties && ties[a->index] != ties[b->index])
        return ties[a->index] < ties[b->index] ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static void check_runs(struct pool *pool, const keyed_list *sorted)
{
    size_t *before = new_slice_counts(sorted->count);
    assert_non_null(before);
    size_t total = 0;
    assert_succeeds(count_runs(pool, sorted, before, &total));
    size_t runs = 0;
    size_t at = 0;
    for (size_t number = 0; number < count_slices(sorted->count, SLICE_SIZE); number++) {
        size_t end = MINIMUM((number + 1) * SLICE_SIZE, sorted->count);
        struct slice own = runs_of_slice(sorted, (struct slice){number, number * SLICE_SIZE, end});
        assert_int_equal(before[number], runs);
        assert_true(own.first == own.end || own.first == at);
        for (; sorted->items && own.first < own.end && at < own.end; at++)
            runs += !at || whole_key(&sorted->items[at]) != whole_key(&sorted->items[at - 1]);
    }
    assert_int_equal(at, sorted->count);
    assert_int_equal(total, runs);
    free(before);
}

static void check_sort(struct pool *pool, enum shape shape, size_t size, bool breaks_ties)
{
    uint64_t seed = size * SHAPES + shape;
    keyed_list list = {0};
    keyed_list expected = {0};
    VECTOR(uint32_t) ties = {0};
    for (uint32_t i = 0; i < size; i++) {
        struct keyed_index item = draw(shape, i, &seed);
        assert_true(vector_push(&list, item) && vector_push(&expected, item));
        assert_true(!breaks_ties || vector_push(&ties, random_below(&seed, 50) << 26));
    }
    assert_succeeds(parallel_sort(pool, &list, ties.items));
    assert_int_equal(list.count, size);
    if (list.items && expected.items) {
        qsort_r(expected.items, size, sizeof *expected.items, compare_stably, ties.items);
        assert_int_equal(memcmp(list.items, expected.items, size * sizeof *list.items), 0);
    }
    check_runs(pool, &list);
    vector_free(&list);
    vector_free(&expected);
    vector_free(&ties);
}

static void check_all(unsigned jobs, bool breaks_ties)
{
    OWNED(pool) *pool = NULL;
    assert_succeeds(pool_create(jobs, &pool));
    for (enum shape shape = 0; shape < SHAPES; shape++) {
        for (size_t i = 0; i < COUNT_OF(sizes); i++)
            check_sort(pool, shape, sizes[i], breaks_ties);
    }
}

UNIT_TEST(equal_keys_keep_their_order_and_each_run_has_one_slice)
{
    check_all(1, false);
    check_all(4, false);
}

UNIT_TEST(tiebreaks_order_equal_keys)
{
    check_all(3, true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_keys_keep_their_order_and_each_run_has_one_slice),
        cmocka_unit_test(tiebreaks_order_equal_keys),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
