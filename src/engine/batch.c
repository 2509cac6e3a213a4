#include "engine/batch.h"

#include "base/containers/sort.h"

#define IS_EARLIER(a, b) ((a)->time < (b)->time)
DEFINE_SORT(sort_entries, struct entry, IS_EARLIER)

void entries_sort(struct entry *entries, size_t count, struct entry *scratch)
{
    sort_entries_using(entries, count, scratch);
}

bool entries_add_samples(entry_list *list, struct sample_run *run, size_t most)
{
    if (!vector_reserve(list, list->count + most))
        return false;
    // A copy, which the stores to the entries cannot alias.
    struct sample_run own = *run;
    struct entry *next = list->items + list->count;
    const struct entry *end = next + most;
    for (struct record record; next < end && sample_run_next(&own, &record);) {
        const uint16_t event = (uint16_t)record.event->index;
        const bool has_shape = record.event->plan.only_chain_follows;
        const struct sample_shape shape = sample_shape_of(&own, &record);
        do
            *next++ =
                (struct entry){record.time, record.bytes.bytes, event, (uint16_t)record.bytes.size};
        while (has_shape && next < end && sample_run_next_alike(&own, shape, &record));
    }
    list->count += own.count - run->count;
    *run = own;
    return true;
}

struct error *entries_read(entry_list *list, struct record_stream *stream, size_t most,
                           size_t *ret_size)
{
    struct record first;
    TRY(record_stream_next(stream, &first));
    *ret_size = first.bytes.size;
    if (!first.bytes.size)
        return NULL;
    struct sample_run run = record_stream_begin_run(stream);
    size_t available = run.rest.size;
    TRY_ALLOC(entries_add(list, &first, first.time) && entries_add_samples(list, &run, most - 1));
    record_stream_end_run(stream, &run);
    *ret_size += available - run.rest.size;
    return NULL;
}
