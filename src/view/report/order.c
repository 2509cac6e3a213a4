// The order of a table's rows. Every criterion is a number of a known width, so as many as fit are
// packed into one key. The sorts are stable, so the last criteria go first.
#include "base/parallel_sort.h"
#include "view/report/table.h"

#define KEY_BITS 96

struct criterion {
    const struct key *key; // NULL for the length of the longest path.
    const struct ranking *ranking;
    size_t member;
    unsigned bits;
    uint64_t flip; // All its bits, if the highest come first.
};

struct row_sorter {
    struct table *table;
    struct row_sums used_bits;
    VECTOR(struct criterion) criteria;
    size_t first, end; // Those that the keys are made of.
};

static void row_sorter_free(struct row_sorter *sorter)
{
    vector_free(&sorter->criteria);
}

static struct error *add_criterion(struct row_sorter *sorter, struct criterion criterion,
                                   uint64_t highest, bool is_descending)
{
    if (!highest)
        return NULL;
    criterion.bits = 64 - (unsigned)__builtin_clzll(highest);
    criterion.flip = is_descending ? UINT64_MAX >> (64 - criterion.bits) : 0;
    TRY_ALLOC(vector_push(&sorter->criteria, criterion));
    return NULL;
}

static struct error *add_key(struct row_sorter *sorter, const struct key *key)
{
    const struct table *table = sorter->table;
    const struct report *report = table->report;
    if (!key_is_sum(key)) {
        const struct ranking *ranking =
            &report->rankings[key_list_find(&report->plan.columns, key)];
        return add_criterion(sorter, (struct criterion){key, ranking}, ranking->examples.count,
                             false);
    }
    uint64_t highest = key->source == KEY_TOTAL_SHARE ? sorter->used_bits.total
                       : key->source == KEY_SAMPLES   ? sorter->used_bits.samples
                       : key->source == KEY_KERNEL_SHARE || key->source == KEY_USER_SHARE
                           ? UINT64_MAX
                           : sorter->used_bits.weight;
    for (size_t member = 0; member < table->events.count; member++)
        TRY(add_criterion(sorter, (struct criterion){key, .member = member}, highest, true));
    // Of rows with equal totals, the one that the graphs lead through first comes first.
    if (key->source == KEY_TOTAL_SHARE && table->has_graphs)
        TRY(add_criterion(sorter, (struct criterion){0}, 2 * MAX_STACK_DEPTH,
                          table->histogram.request.outermost_first));
    return NULL;
}

static ALWAYS_INLINE uint64_t value_of(const struct table *table, uint32_t index,
                                       const struct criterion *criterion)
{
    const struct histogram_row *row = &table->histogram.rows.items[index];
    return !criterion->key ? row->longest_path
           : criterion->ranking
               ? row_rank(row, criterion->key, criterion->ranking)
               : row_figure(table_figures(table, index), criterion->key, criterion->member);
}

// One criterion after another, since short loops let the cache misses overlap.
static struct error *make_keys(struct row_sorter *sorter, struct slice slice)
{
    struct keyed_index *rows = sorter->table->order.items;
    for (size_t at = sorter->first; at < sorter->end; at++) {
        const struct criterion criterion = sorter->criteria.items[at];
        for (size_t i = slice.first; i < slice.end; i++) {
            __uint128_t key = at == sorter->first ? 0 : whole_key(&rows[i]) << criterion.bits;
            key |= value_of(sorter->table, rows[i].index, &criterion) ^ criterion.flip;
            rows[i].key = (uint64_t)key;
            rows[i].group = (uint32_t)(key >> 64);
        }
    }
    return NULL;
}
DEFINE_IN_SLICES(make_keys, struct row_sorter, SLICE_SIZE)

struct error *table_sort(struct table *table, const struct key *first)
{
    SCOPED(row_sorter_free) struct row_sorter sorter = {table};
    struct row_sums used = {0};
    VECTOR_FOR_EACH(sums, &table->histogram.sums)
        used = (struct row_sums){used.samples | sums->samples, used.weight | sums->weight,
                                 used.total | sums->total};
    sorter.used_bits = used;
    const struct key_list *keys = &table->report->plan.criteria;
    TRY(add_key(&sorter, first));
    for (size_t i = 0; i < keys->count; i++) {
        if (keys->items[i] != first)
            TRY(add_key(&sorter, keys->items[i]));
    }
    struct pool *pool = table->report->profile.pool;
    for (sorter.first = sorter.end = sorter.criteria.count; sorter.end; sorter.end = sorter.first) {
        for (unsigned bits = 0;
             sorter.first && (bits += sorter.criteria.items[sorter.first - 1].bits) <= KEY_BITS;)
            sorter.first--;
        TRY(make_keys_in_slices(pool, table->order.count, &sorter));
        TRY(parallel_sort(pool, &table->order, NULL));
    }
    return NULL;
}
