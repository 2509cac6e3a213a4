// The entries. Sorting by event, thread and stack leaves short runs, which are sorted by the rest.
#include "base/containers/search.h"
#include "base/containers/sort.h"
#include "base/parallel_sort.h"
#include "base/slices.h"
#include "profile/merge.h"

struct kept_entries {
    size_t first, count;
};

struct entry_merger {
    struct merger *merger;
    uint64_t first_slot;
    size_t *first_entries; // By partial, among the entries of all in a row.
    keyed_list order;
    struct kept_entries *kept; // By slice.
};

static void entry_merger_free(struct entry_merger *entries)
{
    vector_free(&entries->order);
}

static ALWAYS_INLINE bool entry_before(const struct profile_entry *a, const struct profile_entry *b)
{
    return (COMPARE(pack_halves(a->time_slot, a->place), pack_halves(b->time_slot, b->place))
            ?: COMPARE(a->detail, b->detail)
            ?: COMPARE(a->activity, b->activity) ?: COMPARE(a->stack_end, b->stack_end) ?: COMPARE(a->likely_end, b->likely_end) ?: COMPARE(a->magnitude, b->magnitude)) < 0;
}
DEFINE_SORT(sort_entries, struct profile_entry, entry_before)

static ALWAYS_INLINE uint32_t stack_of(const struct renumbering *to,
                                       const struct partial_entry *entry)
{
    return entry->stack == PROFILE_NONE ? to->frames[entry->place] : to->nodes[entry->stack];
}

static struct error *make_keys(struct entry_merger *entries, struct slice piece)
{
    const struct partial *partial = &entries->merger->partials.items[piece.number];
    const struct renumbering *to = &entries->merger->renumberings[piece.number];
    uint32_t index = (uint32_t)entries->first_entries[piece.number];
    VECTOR_FOR_EACH(entry, &partial->entries) {
        entries->order.items[index] = (struct keyed_index){
            pack_halves(to->threads[entry->thread], stack_of(to, entry)), index, entry->event};
        index++;
    }
    return NULL;
}
DEFINE_IN_SLICES(make_keys, struct entry_merger, 1)

// Also gives the renumbering of its partial.
static ALWAYS_INLINE const struct partial_entry *entry_of(const struct entry_merger *entries,
                                                          const struct keyed_index *item,
                                                          const struct renumbering **ret_to)
{
    const struct merger *merger = entries->merger;
    size_t piece =
        PARTITION_POINT(1, merger->partials.count, i, entries->first_entries[i] <= item->index) - 1;
    *ret_to = &merger->renumberings[piece];
    return &merger->partials.items[piece]
                .entries.items[item->index - entries->first_entries[piece]];
}

static ALWAYS_INLINE struct profile_entry renumber_entry(const struct entry_merger *entries,
                                                         struct slice slice, size_t at)
{
    const struct renumbering *to = NULL;
    __builtin_prefetch(entry_of(entries, &entries->order.items[slice_ahead(slice, at)], &to));
    const struct keyed_index *item = &entries->order.items[at];
    const struct partial_entry *entry = entry_of(entries, item, &to);
    return (struct profile_entry){
        .event = entry->event,
        .thread = (uint32_t)(item->key >> 32),
        .stack = (uint32_t)item->key,
        .place = to->frames[entry->place],
        .detail = renumber(to->details, entry->detail),
        .time_slot = (uint32_t)MINIMUM(entry->time_slot - entries->first_slot, UINT32_MAX),
        .activity = entry->activity,
        .stack_end = entry->stack_end,
        .likely_end = entry->likely_end,
        .magnitude = entry->magnitude,
        .samples = entry->samples,
        .weight = entry->weight,
    };
}

// A slice takes the runs that begin in it. What it keeps of them stays where the first began.
static struct error *sum_runs(struct entry_merger *entries, struct slice slice)
{
    const keyed_list *order = &entries->order;
    struct profile_entry *all = entries->merger->profile->entries.items;
    struct slice own = runs_of_slice(order, slice);
    for (size_t i = own.first; i < own.end; i++)
        all[i] = renumber_entry(entries, own, i);
    size_t kept = own.first;
    for (size_t first = own.first, end = 0; first < own.end; first = end) {
        end = end_of_run(order, first);
        TRY_ALLOC(sort_entries(all + first, end - first));
        for (size_t i = first; i < end; i++) {
            if (i == first || entry_before(&all[kept - 1], &all[i])) {
                all[kept++] = all[i];
            } else {
                all[kept - 1].samples += all[i].samples;
                all[kept - 1].weight += all[i].weight;
            }
        }
    }
    entries->kept[slice.number] = (struct kept_entries){own.first, kept - own.first};
    return NULL;
}
DEFINE_IN_SLICES(sum_runs, struct entry_merger, SLICE_SIZE)

static void close_gaps(struct profile *profile, const struct kept_entries *kept, size_t slice_count)
{
    for (size_t slice = 0; slice < slice_count; slice++) {
        for (size_t i = 0; i < kept[slice].count; i++) {
            const struct profile_entry *entry = &profile->entries.items[kept[slice].first + i];
            profile->events.items[entry->event].samples += entry->samples;
            profile->events.items[entry->event].weight += entry->weight;
            profile->entries.items[profile->entries.count++] = *entry;
        }
    }
}

struct error *merge_entries(struct merger *merger)
{
    struct profile *profile = merger->profile;
    uint64_t step = merger->request->time_step;
    SCOPED(entry_merger_free)
    struct entry_merger entries = {merger, step ? profile->start_time / step : 0};
    TRY_ALLOC(entries.first_entries = ARENA_NEW(&merger->arena, size_t, merger->partials.count));
    for (size_t i = 0; i < merger->partials.count; i++)
        entries.first_entries[i] = merger->partials.items[i].entries.count;
    size_t count = counts_to_starts(entries.first_entries, merger->partials.count);
    size_t slice_count = count_slices(count, SLICE_SIZE);
    entries.kept = ARENA_NEW(&merger->arena, struct kept_entries, slice_count + 1);
    TRY_ALLOC(entries.kept && count < PROFILE_NONE && vector_resize_unset(&entries.order, count));
    TRY(make_keys_in_slices(profile->pool, merger->partials.count, &entries));
    TRY(parallel_sort(profile->pool, &entries.order, NULL));
    TRY_ALLOC(vector_reserve(&profile->entries, count + 1));
    TRY(sum_runs_in_slices(profile->pool, count, &entries));
    close_gaps(profile, entries.kept, slice_count);
    return NULL;
}
