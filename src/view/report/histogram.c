// An entry counts in the row of its place, and may count in those of its callers. Each slice of the
// entries sums what it adds to callers, in a table that is small enough for the cache. Then those
// sums and the entries themselves are sorted by their rows, and each run of them becomes a row.
#include "view/report/histogram.h"

#include "base/containers/hash.h"
#include "base/containers/index_set.h"
#include "base/containers/search.h"
#include "base/parallel_sort.h"

#define PREFETCH_DISTANCE 16
#define MOST_EXPECTED_SUMS 32768
#define SEEN_FRAMES 256

// What the entries of one slice and one event add to a row.
struct caller_sum {
    uint64_t total;
    uint32_t entry, frame; // The first that did.
    uint32_t path_count, longest_path;
};

struct slice_sums {
    VECTOR(struct caller_sum) callers;
    size_t entry_count; // That have rows of their own.
};

struct row_maker {
    struct histogram *histogram;
    const struct profile_entry *entries;
    size_t entry_count;
    VECTOR(uint32_t) members;         // By event: its index among those of the request, or none.
    VECTOR(uint32_t) depths;          // By entry.
    VECTOR(struct slice_sums) slices; // Of the entries.
    VECTOR(size_t) first_callers, first_parts; // By such slice.
    // All that adds to a row. An index below `entry_count` is an entry's, and the callers' follow.
    keyed_list parts;
    size_t *first_rows; // By slice of those.
};

static void row_maker_free(struct row_maker *maker)
{
    VECTOR_FOR_EACH(slice, &maker->slices)
        vector_free(&slice->callers);
    vector_free(&maker->slices);
    vector_free(&maker->members);
    vector_free(&maker->depths);
    vector_free(&maker->first_callers);
    vector_free(&maker->first_parts);
    vector_free(&maker->parts);
    free(maker->first_rows);
}

bool histogram_unfold(const struct histogram_request *request, uint32_t node, frame_list *ret)
{
    const struct profile_node *nodes = request->profile->nodes.items;
    for (ret->count = 0; node != PROFILE_NONE; node = nodes[node].caller) {
        // The stacks of the next entries pass through the next nodes of each level.
        __builtin_prefetch(&nodes[node] + CACHE_LINE / sizeof *nodes);
        if (!vector_push(ret, nodes[node].frame))
            return false;
    }
    for (size_t i = 0; request->outermost_first && i < ret->count / 2; i++) {
        uint32_t inner = ret->items[i];
        ret->items[i] = ret->items[ret->count - 1 - i];
        ret->items[ret->count - 1 - i] = inner;
    }
    return true;
}

static ALWAYS_INLINE bool has_own_row(const struct row_maker *maker,
                                      const struct profile_entry *entry)
{
    return maker->members.items[entry->event] != PROFILE_NONE &&
           !histogram_hides(&maker->histogram->request, entry->place);
}

struct open_sum {
    struct keyed_index key; // Its index is the event.
    struct caller_sum sum;
    uint32_t last_entry;
};

struct caller_table {
    struct index_set set;
    VECTOR(struct open_sum) sums;
    frame_list stack;
    // By a hash of a frame: the last entry that had it, plus 1, and the frame. A recursive stack
    // has the same few again and again.
    uint64_t seen[SEEN_FRAMES];
};

static void caller_table_free(struct caller_table *table)
{
    index_set_free(&table->set);
    vector_free(&table->sums);
    vector_free(&table->stack);
}

static struct error *add_callers(const struct row_maker *maker, struct caller_table *table,
                                 uint32_t index)
{
    const struct histogram_request *request = &maker->histogram->request;
    const struct profile_entry *entry = &maker->entries[index];
    uint32_t own = has_own_row(maker, entry) ? request->frame_classes[entry->place] : PROFILE_NONE;
    for (size_t at = 0; at < table->stack.count; at++) {
        uint32_t frame = table->stack.items[at];
        uint64_t sighting = ((uint64_t)index + 1) << 32 | frame;
        if (table->seen[frame % SEEN_FRAMES] == sighting)
            continue;
        table->seen[frame % SEEN_FRAMES] = sighting;
        if (request->frame_classes[frame] == own || histogram_hides(request, frame))
            continue;
        struct keyed_index key = histogram_key(request, entry->thread, frame, entry->detail);
        key.index = entry->event;
        uint32_t found =
            index_set_intern(&table->set, &table->sums, hash_pair(key.group, key.key), other,
                             memcmp(&table->sums.items[other].key, &key, sizeof key) == 0,
                             (struct open_sum){key, {0, index, frame}, PROFILE_NONE});
        TRY_ALLOC(found != INDEX_SET_NO_MEMORY);
        if (table->sums.items[found].last_entry == index)
            continue;
        table->sums.items[found].last_entry = index;
        struct caller_sum *sum = &table->sums.items[found].sum;
        sum->total += entry->weight;
        sum->path_count++;
        sum->longest_path = MAXIMUM(sum->longest_path, (uint32_t)(table->stack.count - at));
    }
    return NULL;
}

static struct error *sum_callers(struct row_maker *maker, struct slice slice)
{
    const struct histogram_request *request = &maker->histogram->request;
    struct slice_sums *sums = &maker->slices.items[slice.number];
    SCOPED(caller_table_free) struct caller_table table = {0};
    for (size_t i = slice.first; i < slice.end; i++) {
        const struct profile_entry *entry = &maker->entries[i];
        if (maker->members.items[entry->event] == PROFILE_NONE)
            continue;
        sums->entry_count += has_own_row(maker, entry);
        TRY_ALLOC(histogram_unfold(request, entry->stack, &table.stack));
        maker->depths.items[i] = (uint32_t)table.stack.count;
        if (!request->with_callers)
            continue;
        size_t most_sums =
            table.stack.count * (slice.end - i); // The other stacks are about as deep.
        if (!table.set.capacity)
            TRY_ALLOC(index_set_grow(&table.set, MINIMUM(most_sums, MOST_EXPECTED_SUMS)) &&
                      vector_reserve(&table.sums, MINIMUM(most_sums, MOST_EXPECTED_SUMS)));
        TRY(add_callers(maker, &table, (uint32_t)i));
    }
    TRY_ALLOC(vector_resize_unset(&sums->callers, table.sums.count));
    for (size_t i = 0; i < table.sums.count; i++)
        sums->callers.items[i] = table.sums.items[i].sum;
    maker->first_callers.items[slice.number] = sums->callers.count;
    maker->first_parts.items[slice.number] = sums->callers.count + sums->entry_count;
    return NULL;
}
DEFINE_IN_SLICES(sum_callers, struct row_maker, ENTRIES_IN_A_SLICE)

static struct error *list_parts(struct row_maker *maker, struct slice slice)
{
    const struct histogram_request *request = &maker->histogram->request;
    size_t at = maker->first_parts.items[slice.number];
    for (size_t i = slice.first; i < slice.end; i++) {
        const struct profile_entry *entry = &maker->entries[i];
        if (!has_own_row(maker, entry))
            continue;
        maker->parts.items[at] = histogram_key(request, entry->thread, entry->place, entry->detail);
        maker->parts.items[at++].index = (uint32_t)i;
    }
    size_t index = maker->entry_count + maker->first_callers.items[slice.number];
    VECTOR_FOR_EACH(sum, &maker->slices.items[slice.number].callers) {
        const struct profile_entry *entry = &maker->entries[sum->entry];
        maker->parts.items[at] = histogram_key(request, entry->thread, sum->frame, entry->detail);
        maker->parts.items[at++].index = (uint32_t)index++;
    }
    return NULL;
}
DEFINE_IN_SLICES(list_parts, struct row_maker, ENTRIES_IN_A_SLICE)

// NULL for a part that is an entry.
static ALWAYS_INLINE const struct caller_sum *caller_of(const struct row_maker *maker, size_t part)
{
    size_t index = maker->parts.items[part].index;
    if (index < maker->entry_count)
        return NULL;
    index -= maker->entry_count;
    const size_t *firsts = maker->first_callers.items;
    size_t slice = 0;
    for (size_t left = maker->slices.count; left > 1; left -= left / 2)
        slice += firsts[slice + left / 2] <= index ? left / 2 : 0;
    return &maker->slices.items[slice].callers.items[index - firsts[slice]];
}

static ALWAYS_INLINE void add_own_sums(struct histogram *histogram,
                                       const struct profile_entry *entry, size_t at)
{
    histogram->sums.items[at].samples += entry->samples;
    histogram->sums.items[at].weight += entry->weight;
    if (!histogram->request.sums_modes)
        return;
    const struct profile *profile = histogram->request.profile;
    uint8_t mode = profile->functions.items[profile->frames.items[entry->place].function].mode;
    histogram->modes.items[at].kernel += mode == PERF_RECORD_MISC_KERNEL ? entry->weight : 0;
    histogram->modes.items[at].user += mode == PERF_RECORD_MISC_USER ? entry->weight : 0;
}

// The earliest entry names the row. `earliest` is that of the parts so far.
static ALWAYS_INLINE void add_part(struct row_maker *maker, size_t row, uint32_t index,
                                   const struct caller_sum *caller, uint32_t *earliest)
{
    struct histogram *histogram = maker->histogram;
    const struct profile_entry *entry = &maker->entries[caller ? caller->entry : index];
    struct caller_sum part = caller ? *caller
                                    : (struct caller_sum){entry->weight, index, entry->place, 1,
                                                          maker->depths.items[index]};
    uint32_t member = maker->members.items[entry->event];
    size_t at = row * histogram->request.event_count + member;
    histogram->sums.items[at].total += part.total;
    if (!caller)
        add_own_sums(histogram, entry, at);
    struct histogram_row *made = &histogram->rows.items[row];
    if (part.entry < *earliest) {
        *earliest = part.entry;
        made->thread = entry->thread;
        made->frame = part.frame;
        made->detail = entry->detail;
    }
    if (member == 0) {
        made->longest_path = MAXIMUM(made->longest_path, part.longest_path);
        made->path_count += part.path_count;
    }
}

static ALWAYS_INLINE void begin_row(struct histogram *histogram, size_t row)
{
    size_t count = histogram->request.event_count;
    histogram->rows.items[row] = (struct histogram_row){.graph = PROFILE_NONE};
    for (size_t at = row * count; at < (row + 1) * count; at++) {
        histogram->sums.items[at] = (struct row_sums){0};
        if (histogram->request.sums_modes)
            histogram->modes.items[at] = (struct mode_sums){0};
    }
}

static struct error *make_rows(struct row_maker *maker, struct slice slice)
{
    size_t count = maker->first_rows[slice.number];
    struct slice own = runs_of_slice(&maker->parts, slice);
    uint32_t earliest = 0;
    for (size_t first = own.first; first < own.end; first += PREFETCH_DISTANCE) {
        const struct caller_sum *callers[PREFETCH_DISTANCE];
        size_t end = MINIMUM(first + PREFETCH_DISTANCE, own.end);
        for (size_t i = first; i < end; i++) {
            uint32_t index = maker->parts.items[i].index;
            if ((callers[i - first] = caller_of(maker, i))) {
                __builtin_prefetch(callers[i - first]);
            } else {
                __builtin_prefetch(&maker->entries[index]);
                __builtin_prefetch(&maker->entries[index].weight);
                __builtin_prefetch(&maker->depths.items[index]);
            }
        }
        for (size_t i = first; i < end; i++) {
            if (begins_run(&maker->parts, i)) {
                begin_row(maker->histogram, count++);
                earliest = PROFILE_NONE;
            }
            add_part(maker, count - 1, maker->parts.items[i].index, callers[i - first], &earliest);
        }
    }
    return NULL;
}
DEFINE_IN_SLICES(make_rows, struct row_maker, SLICE_SIZE)

static struct error *gather_parts(struct row_maker *maker)
{
    struct pool *pool = maker->histogram->request.profile->pool;
    size_t slice_count = count_slices(maker->entry_count, ENTRIES_IN_A_SLICE);
    TRY_ALLOC(vector_resize_unset(&maker->depths, maker->entry_count) &&
              vector_resize(&maker->slices, slice_count) &&
              vector_resize(&maker->first_callers, slice_count) &&
              vector_resize(&maker->first_parts, slice_count));
    TRY(sum_callers_in_slices(pool, maker->entry_count, maker));
    size_t caller_count = counts_to_starts(maker->first_callers.items, slice_count);
    size_t part_count = counts_to_starts(maker->first_parts.items, slice_count);
    TRY_ALLOC(maker->entry_count + caller_count < PROFILE_NONE &&
              vector_resize_unset(&maker->parts, part_count));
    return list_parts_in_slices(pool, maker->entry_count, maker);
}

struct error *histogram_build(const struct histogram_request *request, struct histogram *ret)
{
    const struct profile *profile = request->profile;
    *ret = (struct histogram){.request = *request};
    SCOPED(row_maker_free)
    struct row_maker maker = {ret, profile_entries_of(profile, request->events[0]).begin};
    maker.entry_count =
        (size_t)(profile_entries_of(profile, request->events[request->event_count - 1]).end -
                 maker.entries);
    for (size_t event = 0; event < profile->events.count; event++) {
        uint32_t member = 0;
        while (member < request->event_count && request->events[member] != event)
            member++;
        TRY_ALLOC(
            vector_push(&maker.members, member < request->event_count ? member : PROFILE_NONE));
    }

    TRY(gather_parts(&maker));
    TRY(parallel_sort(profile->pool, &maker.parts, NULL));
    size_t row_count = 0;
    TRY_ALLOC(maker.first_rows = new_slice_counts(maker.parts.count));
    TRY(count_runs(profile->pool, &maker.parts, maker.first_rows, &row_count));
    size_t sum_count = row_count * request->event_count;
    TRY_ALLOC(vector_resize_unset(&ret->rows, row_count) &&
              vector_resize_unset(&ret->sums, sum_count) &&
              vector_resize_unset(&ret->modes, request->sums_modes ? sum_count : 0));
    return make_rows_in_slices(profile->pool, maker.parts.count, &maker);
}

static __uint128_t key_of_row(const struct histogram *histogram, const struct histogram_row *row)
{
    struct keyed_index key =
        histogram_key(&histogram->request, row->thread, row->frame, row->detail);
    return whole_key(&key);
}

uint32_t histogram_row_around(const struct histogram *histogram, const struct histogram_row *finer)
{
    __uint128_t key = key_of_row(histogram, finer);
    return (uint32_t)PARTITION_POINT(0, histogram->rows.count, row,
                                     key_of_row(histogram, &histogram->rows.items[row]) < key);
}

void histogram_free(struct histogram *histogram)
{
    vector_free(&histogram->rows);
    vector_free(&histogram->sums);
    vector_free(&histogram->modes);
}
