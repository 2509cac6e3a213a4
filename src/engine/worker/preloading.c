#include "engine/worker/preloading.h"

// A binary with many samples is met all the same.
#define SAMPLE_STRIDE 4

// Of the sampled address, or NULL.
static struct binary *binary_of(struct worker *worker, const struct entry *entry,
                                struct sample *ret)
{
    struct record record = entry_record(entry, worker->header);
    if (record.type != PERF_RECORD_SAMPLE || entry->patch || !sample_decode(&record, ret))
        return NULL;
    struct resolver *resolver = &worker->resolver;
    resolver->time = ret->time;
    resolver->thread = timeline_view_thread(&worker->view, ret->pid, ret->tid, entry->time);
    return resolver_locate_place(resolver, ret).binary;
}

static bool claim(struct recording *recording, const struct binary *binary)
{
    return binary->id < PRELOADED_BINARIES &&
           recording->preloading[binary->id] == PRELOADING_UNCLAIMED &&
           atomic_compare_exchange_strong(&recording->preloading[binary->id],
                                          &(enum preloading){PRELOADING_UNCLAIMED},
                                          PRELOADING_BEGUN);
}

static bool is_being_loaded(const struct recording *recording, const struct binary *binary)
{
    return binary && binary->id < PRELOADED_BINARIES &&
           recording->preloading[binary->id] == PRELOADING_BEGUN;
}

// A recording that may have samples in the kernel nearly always has some.
static void preload_kernel(struct worker *worker, const struct event *event)
{
    const struct mapping *first = address_space_next(worker->resolver.thread->kernel, 0);
    if (event->attr.exclude_kernel || !first || first->binary->kind != BINARY_KERNEL ||
        !claim(worker->recording, first->binary))
        return;
    binary_preload(first->binary);
    worker->recording->preloading[first->binary->id] = PRELOADING_DONE;
}

static void preload_while_waiting(struct recording *recording, const struct binary *awaited)
{
    struct binary *later = NULL;
    for (size_t i = 0; is_being_loaded(recording, awaited) &&
                       (later = binaries_named_file(recording->binaries, i));
         i++) {
        if (!claim(recording, later))
            continue;
        binary_preload_places(later);
        recording->preloading[later->id] = PRELOADING_DONE;
    }
}

void preload_binaries(struct worker *worker, const entry_list *entries)
{
    struct recording *recording = worker->recording;
    const struct binary *awaited = NULL;
    const struct event *awaited_event = NULL;
    for (size_t i = 0; i < entries->count; i += SAMPLE_STRIDE) {
        struct resolved_sample resolved;
        const struct binary *binary = binary_of(worker, &entries->items[i], &resolved.sample);
        // The kernel's names are then left to their loader.
        if (binary && worker->may_postpone &&
            sample_mode(&resolved.sample) == PERF_RECORD_MISC_KERNEL)
            continue;
        if (binary && claim(recording, binary)) {
            resolver_find_place(&worker->resolver, &resolved);
            recording->preloading[binary->id] = PRELOADING_DONE;
        } else if (binary && !is_being_loaded(recording, awaited)) {
            awaited = binary;
            awaited_event = resolved.sample.event;
        }
    }
    if (!worker->resolver.options.expands_inline || worker->filter->limits_place)
        return;
    if (is_being_loaded(recording, awaited))
        preload_kernel(worker, awaited_event);
    preload_while_waiting(recording, awaited);
}
