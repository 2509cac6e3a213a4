// One piece of work for a worker: records that are in memory, a chunk that it must read, or sums
// that it must name.
#pragma once

#include "engine/engine.h"
#include "engine/naming_plan.h"

#define NO_EVENT UINT16_MAX
_Static_assert(MAX_EVENTS <= NO_EVENT, "an entry has room for any event");

// A record that waits for its turn. Its bytes stay where they were read.
struct entry {
    uint64_t time; // Its place in the order: see engine/order.h.
    const uint8_t *bytes;
    uint16_t event; // Or NO_EVENT.
    uint16_t size;  // For the feeder, which fills batches by it.
    uint32_t patch; // 0, or one more than an index into the batch's patches.
};

typedef VECTOR(struct entry) entry_list;

// Field by field: a copy of a struct that was just written stalls the processor.
static ALWAYS_INLINE MUST_USE bool entries_add(entry_list *list, const struct record *record,
                                               uint64_t time)
{
    if (!vector_reserve(list, list->count + 1))
        return false;
    struct entry *entry = &list->items[list->count++];
    entry->time = time;
    entry->bytes = record->bytes.bytes;
    entry->event = record->event ? (uint16_t)record->event->index : NO_EVENT;
    entry->size = (uint16_t)record->bytes.size;
    entry->patch = 0;
    return true;
}

// These two give each entry its record's own time. False without memory.
MUST_USE bool entries_add_samples(entry_list *list, struct sample_run *run, size_t most);
// Adds the stream's next record and any samples that follow it. Their size is 0 at its end.
MUST_USE struct error *entries_read(entry_list *list, struct record_stream *stream, size_t most,
                                    size_t *ret_size);

// By time, and stable. `scratch` has room for as many.
void entries_sort(struct entry *entries, size_t count, struct entry *scratch);

// What a stage changes in a sample. Without an event, it only gives the sample's `time_on_cpu`:
// that period, or if it is 0 the sample's own.
struct patch {
    const struct event *event;
    uint64_t period;
    enum thread_activity activity;
    struct record_origin wait; // Who waited and since when, unless the activity is running.
    uint64_t counter_id;       // Or 0.
    struct wait_end wait_end;
};

struct batch {
    entry_list entries;
    VECTOR(struct patch) patches;
    struct arena copies; // Of records that a stage kept or made.

    const struct chunk *chunk; // Or NULL.
    uint64_t chunk_floor;      // None of its records is placed earlier.
    struct stream_log chunk_log;
    bool sorts_chunk; // See engine/whole_rounds.h.

    struct naming_plan *naming; // Or NULL. Its worker names from it until nothing is left.

    size_t input_size, output_size;
    // What holds once this batch and all before it are done: see struct feeder.
    uint64_t done_floor, history_before;
};

static ALWAYS_INLINE uint32_t entry_type(const struct entry *entry)
{
    return record_head((struct span){entry->bytes, RECORD_HEADER_SIZE}, false).type;
}

// The record's `time` is left at 0.
static ALWAYS_INLINE struct record entry_record(const struct entry *entry,
                                                const struct header *header)
{
    if (!entry->bytes)
        __builtin_unreachable();
    struct record_head head = record_head((struct span){entry->bytes, RECORD_HEADER_SIZE}, false);
    return (struct record){head.type,
                           head.misc,
                           {entry->bytes, head.size},
                           entry->event == NO_EVENT ? NULL : header->events.items[entry->event]};
}

static inline MUST_USE struct error *batch_add_patched(struct batch *batch, struct entry entry,
                                                       struct patch patch)
{
    TRY_ALLOC(vector_push(&batch->patches, patch));
    entry.patch = (uint32_t)batch->patches.count;
    TRY_ALLOC(vector_push(&batch->entries, entry));
    return NULL;
}
