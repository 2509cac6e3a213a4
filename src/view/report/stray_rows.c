// Each address of each run is a part of some row. The parts are sorted by thread and address, and
// each run of equal ones is summed. All of them at once would be the report's peak of memory, so
// keys that are drawn from them cut their range into a few bands, which are done one by one.
#include "view/report/stray_rows.h"

#include "base/pages.h"
#include "base/parallel_sort.h"

#define MOST_BANDS 8
#define PARTS_IN_A_BAND (512 * KIB)
#define DRAWN_PARTS 1024
#define RUNS_IN_A_SLICE 2048

struct stray_part {
    uint32_t run, path_length;
};

struct stray_summer {
    const struct stray_row_request *request;
    const struct stray_run *runs;
    size_t run_count;
    VECTOR(size_t) counts; // Of parts: by band, and then by slice of the runs.

    // Of the event at hand.
    uint32_t event;
    struct stray_rows *strays;
    __uint128_t bounds[MOST_BANDS + 1]; // The lowest key of each band, and the end of the last.
    size_t band_count;

    // Of the band at hand.
    size_t band;
    keyed_list keys;
    VECTOR(struct stray_part) parts;
    VECTOR(size_t) first_rows; // By slice of the keys.
};

static void stray_summer_free(struct stray_summer *summer)
{
    vector_free(&summer->counts);
    vector_free(&summer->keys);
    vector_free(&summer->parts);
    vector_free(&summer->first_rows);
}

static ALWAYS_INLINE struct keyed_index key_of_part(const struct stray_summer *summer,
                                                    const struct stray_run *run, size_t at)
{
    return (struct keyed_index){.group = summer->request->threads->ranks.items[run->thread],
                                .key = run->addresses[at]};
}

static void choose_bands(struct stray_summer *summer, size_t part_count)
{
    struct keyed_index drawn[2 * DRAWN_PARTS];
    size_t count = 0;
    size_t step = 1 + part_count / DRAWN_PARTS;
    summer->band_count = MINIMUM(1 + part_count / PARTS_IN_A_BAND, MOST_BANDS);
    for (size_t i = 0, next = 0; summer->band_count > 1 && i < summer->run_count; i++) {
        const struct stray_run *run = &summer->runs[i];
        if (run->event != summer->event)
            continue;
        for (; next < run->count; next += step) {
            drawn[count] = key_of_part(summer, run, next);
            count += run->addresses[next] != 0;
        }
        next -= run->count;
    }
    radix_sort(drawn, count, drawn + DRAWN_PARTS);
    summer->bounds[0] = 0;
    for (size_t band = 1; band < summer->band_count; band++)
        summer->bounds[band] = count ? whole_key(&drawn[band * count / summer->band_count]) : 0;
    summer->bounds[summer->band_count] = ~(__uint128_t)0;
}

static size_t *counts_of_band(const struct stray_summer *summer, size_t band)
{
    return &summer->counts.items[band * count_slices(summer->run_count, RUNS_IN_A_SLICE)];
}

static struct error *count_parts(struct stray_summer *summer, struct slice slice)
{
    size_t counts[MOST_BANDS] = {0};
    size_t band = 0;
    for (const struct stray_run *run = summer->runs + slice.first; run < summer->runs + slice.end;
         run++) {
        for (size_t at = 0; run->event == summer->event && at < run->count; at++) {
            struct keyed_index key = key_of_part(summer, run, at);
            // Neighbours are mostly in one band.
            while (whole_key(&key) < summer->bounds[band])
                band--;
            while (whole_key(&key) >= summer->bounds[band + 1])
                band++;
            counts[band] += key.key != 0;
        }
    }
    for (band = 0; band < summer->band_count; band++)
        counts_of_band(summer, band)[slice.number] = counts[band];
    return NULL;
}
DEFINE_IN_SLICES(count_parts, struct stray_summer, RUNS_IN_A_SLICE)

static struct error *list_parts(struct stray_summer *summer, struct slice slice)
{
    const __uint128_t low = summer->bounds[summer->band];
    const __uint128_t width = summer->bounds[summer->band + 1] - low;
    const bool outermost_first = summer->request->outermost_first;
    struct keyed_index *keys = summer->keys.items;
    struct stray_part *parts = summer->parts.items;
    uint32_t next = (uint32_t)counts_of_band(summer, summer->band)[slice.number];
    for (uint32_t index = (uint32_t)slice.first; index < slice.end; index++) {
        const struct stray_run run = summer->runs[index];
        const uint32_t rank = summer->request->threads->ranks.items[run.thread];
        if (run.event != summer->event || rank < low >> 64 || rank > (low + width) >> 64)
            continue;
        for (uint32_t at = 0; at < run.count; at++) {
            struct keyed_index key = {run.addresses[at], next, rank};
            if (whole_key(&key) - low >= width || !key.key)
                continue;
            keys[next] = key;
            parts[next++] = (struct stray_part){index, outermost_first ? run.inner_depth + at + 1
                                                                       : run.count - at};
        }
    }
    return NULL;
}
DEFINE_IN_SLICES(list_parts, struct stray_summer, RUNS_IN_A_SLICE)

// The sort was stable, so the parts of one run, which counts only once, are neighbours.
static struct error *sum_parts(struct stray_summer *summer, struct slice slice)
{
    const struct stray_row_request *request = summer->request;
    const keyed_list *keys = &summer->keys;
    size_t row = summer->strays->rows.count + summer->first_rows.items[slice.number];
    struct slice own = runs_of_slice(keys, slice);
    for (size_t at = own.first; at < own.end; row++) {
        summer->strays->rows.items[row] = (struct stray_row){
            keys->items[at].key, request->threads->examples.items[keys->items[at].group]};
        uint64_t total = 0;
        uint32_t longest_path = 0;
        uint32_t last_run = PROFILE_NONE;
        for (size_t end = end_of_run(keys, at); at < end; at++) {
            __builtin_prefetch(&summer->parts.items[keys->items[slice_ahead(own, at)].index]);
            struct stray_part part = summer->parts.items[keys->items[at].index];
            total += part.run != last_run ? summer->runs[part.run].weight : 0;
            longest_path = MAXIMUM(longest_path, part.path_length);
            last_run = part.run;
        }
        struct keyed_index *key = &summer->strays->order.items[row];
        *key = stray_order_key(total, longest_path * request->orders_by_paths,
                               request->outermost_first);
        key->index = (uint32_t)row;
    }
    return NULL;
}
DEFINE_IN_SLICES(sum_parts, struct stray_summer, SLICE_SIZE)

static struct error *sum_band(struct stray_summer *summer)
{
    struct pool *pool = summer->request->profile->pool;
    size_t count = counts_to_starts(counts_of_band(summer, summer->band),
                                    count_slices(summer->run_count, RUNS_IN_A_SLICE));
    // Growing would copy what the last band left.
    vector_free(&summer->keys);
    vector_free(&summer->parts);
    TRY_ALLOC(vector_resize_unset(&summer->keys, count) &&
              vector_resize_unset(&summer->parts, count) &&
              vector_resize_unset(&summer->first_rows, count_slices(count, SLICE_SIZE)));
    TRY(list_parts_in_slices(pool, summer->run_count, summer));
    TRY(parallel_sort(pool, &summer->keys, NULL));
    size_t row_count = 0;
    TRY(count_runs(pool, &summer->keys, summer->first_rows.items, &row_count));
    TRY(sum_parts_in_slices(pool, count, summer));
    summer->strays->order.count = summer->strays->rows.count += row_count;
    return NULL;
}

static struct error *sum_event(struct stray_summer *summer, size_t part_count)
{
    // There is a row for each part at most. What no row touches takes no memory.
    TRY_ALLOC(part_count < PROFILE_NONE && vector_reserve(&summer->strays->rows, part_count) &&
              vector_reserve(&summer->strays->order, part_count));
    choose_bands(summer, part_count);
    pages_make_way(part_count * sizeof(struct stray_row));
    TRY(count_parts_in_slices(summer->request->profile->pool, summer->run_count, summer));
    for (summer->band = 0; summer->band < summer->band_count; summer->band++)
        TRY(sum_band(summer));
    return NULL;
}

struct error *stray_rows_sum(const struct stray_row_request *request, struct stray_rows *ret)
{
    const struct profile *profile = request->profile;
    SCOPED(stray_summer_free)
    struct stray_summer summer = {request, profile->rare_strays.runs.items,
                                  profile->rare_strays.runs.count};
    AUTO_FREE size_t *part_counts = calloc(profile->events.count, sizeof *part_counts);
    TRY_ALLOC(part_counts &&
              vector_resize(&summer.counts,
                            MOST_BANDS * count_slices(summer.run_count, RUNS_IN_A_SLICE)));
    VECTOR_FOR_EACH(run, &profile->rare_strays.runs)
        part_counts[run->event] += run->count;
    for (; summer.event < profile->events.count; summer.event++) {
        summer.strays = &ret[summer.event];
        if (part_counts[summer.event])
            TRY(sum_event(&summer, part_counts[summer.event]));
    }
    return NULL;
}

struct error *stray_rows_sort(struct pool *pool, struct stray_rows *strays)
{
    pages_make_way(strays->order.count * sizeof *strays->order.items);
    return parallel_sort(pool, &strays->order, NULL);
}

void stray_rows_free(struct stray_rows *strays)
{
    vector_free(&strays->rows);
    vector_free(&strays->order);
}
