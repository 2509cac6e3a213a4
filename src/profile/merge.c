// Merges the workers' partials into one profile.
//
// Each table is merged the same way: gather the items of all partials, sort them by content, and
// number the distinct ones. So no index depends on which worker saw what.
#include "base/parallel.h"
#include "base/sort.h"
#include "base/text.h"
#include "profile/partial.h"

// What a partial's indexes become in the profile.
struct renumbering {
    uint32_t *events, *frames, *nodes, *threads, *details;
    size_t first_item; // Of its slice of the table that is being merged.
};

struct binary_item {
    struct binary *binary;
    size_t recording;
};

struct frame_item {
    const struct symbol *symbol;
    const char *file;
    uint64_t offset;
    uint32_t binary, line;
    uint32_t origin; // The rank of its binary before equal ones were merged.
    uint8_t mode;
    bool is_inlined;
    uint32_t *index;
};

struct binary_ranks {
    uint32_t merged, origin;
};
DEFINE_MAP(ranked_binaries, struct binary *, struct binary_ranks, HASH_POINTER, EQUAL_VALUES)

struct merger {
    struct parallel_work work;
    struct partial_list partials;
    struct recording_list recordings;
    const struct profile_request *request;
    struct profile *profile;
    struct arena arena;
    struct renumbering *renumberings; // By partial.
    struct ranked_binaries binaries;
    VECTOR(struct frame_item) frames;
};

static void merger_free(struct merger *merger)
{
    arena_free(&merger->arena);
    ranked_binaries_free(&merger->binaries);
    vector_free(&merger->frames);
}

static uint32_t renumber(const uint32_t *indexes, uint32_t index)
{
    return index == PROFILE_NONE ? PROFILE_NONE : indexes[index];
}

static struct error *for_each_partial(struct merger *merger,
                                      struct error *(*run)(struct parallel_work *, unsigned,
                                                           size_t))
{
    merger->work.run = run;
    return parallel_for(recording_jobs(merger->recordings.items[0]), merger->partials.count,
                        &merger->work);
}

static struct error *make_renumberings(struct merger *merger)
{
    struct arena *arena = &merger->arena;
    TRY_ALLOC(merger->renumberings = ARENA_NEW(arena, struct renumbering, merger->partials.count));
    for (size_t i = 0; i < merger->partials.count; i++) {
        struct partial *partial = &merger->partials.items[i];
        struct renumbering *to = &merger->renumberings[i];
        partial_nodes_free(&partial->node_index);
        TRY_ALLOC(to->frames = ARENA_NEW(arena, uint32_t, partial->frames.count + 1));
        TRY_ALLOC(to->nodes = ARENA_NEW(arena, uint32_t, partial->nodes.count + 1));
        TRY_ALLOC(to->threads = ARENA_NEW(arena, uint32_t, partial->threads.count + 1));
        TRY_ALLOC(to->details = ARENA_NEW(arena, uint32_t, partial->details.count + 1));
    }
    return NULL;
}

// A recording's second event of a name goes with the profile's second event of that name.
static struct error *merge_events_of(struct profile *profile, struct recording *recording,
                                     uint32_t *indexes)
{
    const struct header *header = recording_header(recording);
    const struct recording_totals *totals = recording_totals(recording);
    size_t earlier = profile->events.count;
    AUTO_FREE bool *is_taken = calloc(earlier + 1, sizeof *is_taken);
    TRY_ALLOC(is_taken);
    for (size_t i = 0; i < header->events.count; i++) {
        const struct event *event = header->events.items[i];
        size_t at = 0;
        while (at < earlier &&
               (is_taken[at] || strcmp(profile->events.items[at].name, event->name) != 0))
            at++;
        if (at < earlier) {
            is_taken[at] = true;
        } else {
            at = profile->events.count;
            TRY_ALLOC(vector_push(&profile->events,
                                  (struct profile_event){.name = event->name, .event = event}));
        }
        indexes[i] = (uint32_t)at;
        profile->events.items[at].has_stacks |=
            event_samples(event, PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
        struct event_totals *sum = &profile->events.items[at].totals;
        sum->samples += totals->events[i].samples;
        sum->weight += totals->events[i].weight;
        sum->lost += totals->events[i].lost;
        sum->throttles += totals->events[i].throttles;
    }
    return NULL;
}

static struct error *merge_events(struct merger *merger)
{
    for (size_t i = 0; i < merger->partials.count; i++) {
        const struct partial *partial = &merger->partials.items[i];
        struct renumbering *to = &merger->renumberings[i];
        if (i && partial[-1].recording == partial->recording) {
            to->events = to[-1].events;
            continue;
        }
        struct recording *recording = merger->recordings.items[partial->recording];
        size_t count = recording_header(recording)->events.count;
        TRY_ALLOC(to->events = ARENA_NEW(&merger->arena, uint32_t, count + 1));
        TRY(merge_events_of(merger->profile, recording, to->events));
    }
    return NULL;
}

static int compare_binaries(const struct binary *a, const struct binary *b)
{
    int order = memcmp(a->build_id.bytes, b->build_id.bytes, sizeof a->build_id.bytes);
    if (order)
        return order;
    bool has_ids = a->build_id.size && b->build_id.size;
    return COMPARE(a->kind, b->kind) ?: strcmp(a->short_name, b->short_name) ?: has_ids ? 0 : strcmp(a->path, b->path);
}

static bool binary_before(const struct binary_item *a, const struct binary_item *b)
{
    return (compare_binaries(a->binary, b->binary) ?: COMPARE(a->recording, b->recording)
            ?: COMPARE(a->binary->id, b->binary->id)) < 0;
}
DEFINE_SORT(sort_binaries, struct binary_item, binary_before)

static struct error *merge_binaries(struct merger *merger)
{
    SCOPED_VECTOR(struct binary_item) items = {0};
    for (size_t i = 0; i < merger->partials.count; i++) {
        struct partial *partial = &merger->partials.items[i];
        MAP_FOR_EACH(slot, &partial->frames) {
            struct binary_item item = {slot->key.binary, partial->recording};
            bool added = false;
            TRY_ALLOC(!item.binary ||
                      ranked_binaries_insert(&merger->binaries, item.binary, &added));
            TRY_ALLOC(!added || vector_push(&items, item));
        }
    }
    TRY_ALLOC(sort_binaries(items.items, items.count));
    struct profile *profile = merger->profile;
    for (uint32_t i = 0; i < items.count; i++) {
        struct binary *binary = items.items[i].binary;
        if (!i || compare_binaries(items.items[i - 1].binary, binary))
            TRY_ALLOC(vector_push(&profile->binaries, (struct profile_binary){binary}));
        *ranked_binaries_find(&merger->binaries, binary) =
            (struct binary_ranks){(uint32_t)profile->binaries.count - 1, i};
    }
    return NULL;
}

static ALWAYS_INLINE int compare_functions(const struct frame_item *a, const struct frame_item *b)
{
    int order = COMPARE(a->binary, b->binary) ?: COMPARE(a->mode, b->mode)
                ?: COMPARE(a->is_inlined, b->is_inlined) ?: COMPARE(!a->symbol, !b->symbol);
    if (order || a->symbol == b->symbol)
        return order;
    return strcmp(a->symbol->raw_name, b->symbol->raw_name);
}

static ALWAYS_INLINE int compare_frames(const struct frame_item *a, const struct frame_item *b)
{
    return compare_functions(a, b) ?: COMPARE(a->offset, b->offset)
           ?: compare_optional_strings(a->file, b->file) ?: COMPARE(a->line, b->line);
}

// Of equal frames, the first gives its symbol to the function.
static ALWAYS_INLINE bool frame_before(const struct frame_item *a, const struct frame_item *b)
{
    int order = compare_frames(a, b) ?: COMPARE(a->origin, b->origin);
    return order ? order < 0 : a->symbol && a->symbol->offset < b->symbol->offset;
}
DEFINE_SORT(sort_frames, struct frame_item, frame_before)

// Sorted slices make the sort of the whole a mere merge.
static struct error *gather_frames(struct parallel_work *work, unsigned worker, size_t piece)
{
    (void)worker;
    struct merger *merger = CONTAINER_OF(work, struct merger, work);
    struct partial *partial = &merger->partials.items[piece];
    const struct renumbering *to = &merger->renumberings[piece];
    struct frame_item *items = merger->frames.items + to->first_item;
    size_t count = 0;
    MAP_FOR_EACH(slot, &partial->frames) {
        const struct partial_frame *frame = &slot->key;
        const struct binary_ranks *ranks = ranked_binaries_find(&merger->binaries, frame->binary);
        items[count++] = (struct frame_item){
            .symbol = frame->symbol,
            .file = frame->source ? frame->source->file : NULL,
            .offset = frame->offset,
            .binary = ranks ? ranks->merged : PROFILE_NONE,
            .line = frame->source ? frame->source->line : 0,
            .origin = ranks ? ranks->origin : 0,
            .mode = frame->mode,
            .is_inlined = frame->is_inlined,
            .index = &to->frames[slot->value],
        };
    }
    partial_frames_free(&partial->frames);
    TRY_ALLOC(sort_frames(items, count));
    return NULL;
}

static struct error *add_frame(struct merger *merger, const struct frame_item *item,
                               const struct frame_item *previous)
{
    struct profile *profile = merger->profile;
    uint64_t function_offset =
        !item->symbol && merger->request->unnamed_by_address ? item->offset : 0;
    if (!previous || compare_functions(previous, item) ||
        vector_last(&profile->functions)->offset != function_offset) {
        struct profile_function function = {
            .binary = item->binary,
            .symbol = item->symbol,
            .offset = function_offset,
            .is_kernel = item->mode == PERF_RECORD_MISC_KERNEL ||
                         item->mode == PERF_RECORD_MISC_GUEST_KERNEL,
            .is_inlined = item->is_inlined,
            .mode = item->mode,
        };
        TRY_ALLOC(vector_push(&profile->functions, function));
    }
    struct profile_frame frame = {(uint32_t)profile->functions.count - 1, item->line, item->file,
                                  merger->request->addresses ? item->offset : 0};
    TRY_ALLOC(vector_push(&profile->frames, frame));
    return NULL;
}

static struct error *merge_frames(struct merger *merger)
{
    size_t count = 0;
    for (size_t i = 0; i < merger->partials.count; i++) {
        merger->renumberings[i].first_item = count;
        count += merger->partials.items[i].frames.count;
    }
    TRY_ALLOC(vector_reserve(&merger->frames, count + 1));
    merger->frames.count = count;
    TRY(for_each_partial(merger, gather_frames));
    TRY_ALLOC(sort_frames(merger->frames.items, count));
    const struct frame_item *previous = NULL;
    VECTOR_FOR_EACH(item, &merger->frames) {
        if (!previous || compare_frames(previous, item))
            TRY(add_frame(merger, item, previous));
        *item->index = (uint32_t)merger->profile->frames.count - 1;
        previous = item;
    }
    vector_free(&merger->frames);
    return NULL;
}

struct node_item {
    struct profile_node node; // The caller is the partial's until the item's level is reached.
    uint32_t partial, index;
};

static ALWAYS_INLINE bool node_before(const struct node_item *a, const struct node_item *b)
{
    return pack_halves(a->node.caller, a->node.frame) < pack_halves(b->node.caller, b->node.frame);
}
DEFINE_SORT(sort_nodes, struct node_item, node_before)

static struct error *merge_level(struct merger *merger, struct node_item *items, size_t count)
{
    struct profile *profile = merger->profile;
    for (struct node_item *item = items; item < items + count; item++)
        item->node.caller = renumber(merger->renumberings[item->partial].nodes, item->node.caller);
    TRY_ALLOC(sort_nodes(items, count));
    for (struct node_item *item = items; item < items + count; item++) {
        if (item == items || node_before(item - 1, item))
            TRY_ALLOC(vector_push(&profile->nodes, item->node));
        merger->renumberings[item->partial].nodes[item->index] = (uint32_t)profile->nodes.count - 1;
    }
    return NULL;
}

// Level by level, since a node's content includes the final index of its caller. Until then, the
// room for a node's final index holds its depth.
static struct error *merge_nodes(struct merger *merger)
{
    SCOPED_VECTOR(size_t) next_of_level = {0};
    for (size_t i = 0; i < merger->partials.count; i++) {
        const struct partial *partial = &merger->partials.items[i];
        uint32_t *depths = merger->renumberings[i].nodes;
        for (size_t node = 0; node < partial->nodes.count; node++) {
            uint32_t caller = partial->nodes.items[node].caller;
            depths[node] = caller == PROFILE_NONE ? 0 : depths[caller] + 1;
            TRY_ALLOC(depths[node] < next_of_level.count || vector_push(&next_of_level, 0));
            next_of_level.items[depths[node]]++;
        }
    }
    size_t total = 0;
    VECTOR_FOR_EACH(next, &next_of_level) {
        total += *next;
        *next = total - *next;
    }
    AUTO_FREE struct node_item *items = calloc(total + 1, sizeof *items);
    TRY_ALLOC(items);
    for (uint32_t i = 0; i < merger->partials.count; i++) {
        struct partial *partial = &merger->partials.items[i];
        const struct renumbering *to = &merger->renumberings[i];
        for (uint32_t index = 0; index < partial->nodes.count; index++) {
            struct profile_node node = partial->nodes.items[index];
            items[next_of_level.items[to->nodes[index]]++] =
                (struct node_item){{node.caller, to->frames[node.frame]}, i, index};
        }
        vector_free(&partial->nodes);
    }
    size_t start = 0;
    VECTOR_FOR_EACH(end, &next_of_level) {
        TRY(merge_level(merger, items + start, *end - start));
        start = *end;
    }
    return NULL;
}

// Without stacks, node N is frame N alone.
static struct error *add_lone_nodes(struct profile *profile)
{
    for (uint32_t frame = 0; frame < profile->frames.count; frame++)
        TRY_ALLOC(vector_push(&profile->nodes, (struct profile_node){PROFILE_NONE, frame}));
    return NULL;
}

struct thread_item {
    struct profile_thread thread;
    uint32_t *index;
};

static bool thread_before(const struct thread_item *left, const struct thread_item *right)
{
    const struct profile_thread *a = &left->thread;
    const struct profile_thread *b = &right->thread;
    return (compare_optional_strings(a->host, b->host) ?: COMPARE(a->pid, b->pid)
            ?: COMPARE(a->tid, b->tid) ?: compare_optional_strings(a->comm, b->comm)
            ?: COMPARE(a->cpu, b->cpu)) < 0;
}
DEFINE_SORT(sort_threads, struct thread_item, thread_before)

static struct error *merge_threads(struct merger *merger)
{
    SCOPED_VECTOR(struct thread_item) items = {0};
    for (size_t i = 0; i < merger->partials.count; i++) {
        struct partial *partial = &merger->partials.items[i];
        const char *host = recording_header(merger->recordings.items[partial->recording])->hostname;
        MAP_FOR_EACH(slot, &partial->threads) {
            struct thread_item item = {slot->key, &merger->renumberings[i].threads[slot->value]};
            item.thread.last_time = partial->last_times.items[slot->value];
            if (merger->request->hosts)
                item.thread.host = host ? host : "[unknown]";
            TRY_ALLOC(vector_push(&items, item));
        }
    }
    TRY_ALLOC(sort_threads(items.items, items.count));
    VECTOR_FOR_EACH(item, &items) {
        if (item == items.items || thread_before(item - 1, item))
            TRY_ALLOC(vector_push(&merger->profile->threads, item->thread));
        struct profile_thread *thread = vector_last(&merger->profile->threads);
        thread->last_time = MAXIMUM(thread->last_time, item->thread.last_time);
        merger->profile->end_time = MAXIMUM(merger->profile->end_time, thread->last_time);
        *item->index = (uint32_t)merger->profile->threads.count - 1;
    }
    return NULL;
}

struct detail_item {
    struct profile_detail detail;
    uint32_t *index;
};

static bool detail_before(const struct detail_item *left, const struct detail_item *right)
{
    const struct profile_detail *a = &left->detail;
    const struct profile_detail *b = &right->detail;
    return (COMPARE(a->from, b->from) ?: COMPARE(a->to, b->to) ?: COMPARE(a->flags, b->flags)
            ?: COMPARE(a->latency, b->latency)) < 0;
}
DEFINE_SORT(sort_details, struct detail_item, detail_before)

static struct error *merge_details(struct merger *merger)
{
    SCOPED_VECTOR(struct detail_item) items = {0};
    for (size_t i = 0; i < merger->partials.count; i++) {
        const struct renumbering *to = &merger->renumberings[i];
        MAP_FOR_EACH(slot, &merger->partials.items[i].details) {
            struct detail_item item = {slot->key, &to->details[slot->value]};
            item.detail.from = renumber(to->frames, item.detail.from);
            item.detail.to = renumber(to->frames, item.detail.to);
            TRY_ALLOC(vector_push(&items, item));
        }
    }
    TRY_ALLOC(sort_details(items.items, items.count));
    VECTOR_FOR_EACH(item, &items) {
        if (item == items.items || detail_before(item - 1, item))
            TRY_ALLOC(vector_push(&merger->profile->details, item->detail));
        *item->index = (uint32_t)merger->profile->details.count - 1;
    }
    return NULL;
}

static void merge_start_time(struct merger *merger)
{
    struct profile *profile = merger->profile;
    uint64_t first = UINT64_MAX;
    for (size_t i = 0; i < merger->partials.count; i++) {
        const struct partial *partial = &merger->partials.items[i];
        if (partial->threads.count)
            first = MINIMUM(first, partial->first_time);
    }
    profile->start_time = MINIMUM(first, profile->end_time);
    if (merger->request->time_step)
        profile->start_time -= profile->start_time % merger->request->time_step;
}

static ALWAYS_INLINE bool entry_before(const struct profile_entry *a, const struct profile_entry *b)
{
    return (COMPARE(pack_halves(a->event, a->thread), pack_halves(b->event, b->thread))
            ?: COMPARE(pack_halves(a->stack, a->time_slot), pack_halves(b->stack, b->time_slot))
            ?: COMPARE(pack_halves(a->place, a->detail), pack_halves(b->place, b->detail))
            ?: COMPARE(a->activity, b->activity) ?: COMPARE(a->stack_end, b->stack_end) ?: COMPARE(a->magnitude, b->magnitude)) < 0;
}
DEFINE_SORT(sort_entries, struct profile_entry, entry_before)

static struct error *gather_entries(struct parallel_work *work, unsigned worker, size_t piece)
{
    (void)worker;
    struct merger *merger = CONTAINER_OF(work, struct merger, work);
    struct partial *partial = &merger->partials.items[piece];
    const struct renumbering *to = &merger->renumberings[piece];
    uint64_t step = merger->request->time_step;
    uint64_t first_slot = step ? merger->profile->start_time / step : 0;
    struct profile_entry *entries = merger->profile->entries.items + to->first_item;
    size_t count = 0;
    MAP_FOR_EACH(slot, &partial->entries) {
        const struct partial_key *key = &slot->key;
        entries[count++] = (struct profile_entry){
            .event = to->events[key->event],
            .thread = to->threads[key->thread],
            .stack = merger->request->stacks ? to->nodes[key->stack] : to->frames[key->place],
            .place = to->frames[key->place],
            .detail = renumber(to->details, key->detail),
            .time_slot = (uint32_t)MINIMUM(key->time_slot - first_slot, UINT32_MAX),
            .activity = key->activity,
            .stack_end = key->stack_end,
            .magnitude = key->magnitude,
            .samples = slot->value.samples,
            .weight = slot->value.weight,
        };
    }
    partial_entries_free(&partial->entries);
    TRY_ALLOC(sort_entries(entries, count));
    return NULL;
}

static struct error *merge_entries(struct merger *merger)
{
    struct profile *profile = merger->profile;
    size_t count = 0;
    for (size_t i = 0; i < merger->partials.count; i++) {
        merger->renumberings[i].first_item = count;
        count += merger->partials.items[i].entries.count;
    }
    TRY_ALLOC(vector_reserve(&profile->entries, count + 1));
    TRY(for_each_partial(merger, gather_entries));
    TRY_ALLOC(sort_entries(profile->entries.items, count));
    for (size_t i = 0; i < count; i++) {
        struct profile_entry entry = profile->entries.items[i];
        profile->events.items[entry.event].samples += entry.samples;
        profile->events.items[entry.event].weight += entry.weight;
        if (!i || entry_before(vector_last(&profile->entries), &entry)) {
            profile->entries.items[profile->entries.count++] = entry;
        } else {
            vector_last(&profile->entries)->samples += entry.samples;
            vector_last(&profile->entries)->weight += entry.weight;
        }
    }
    return NULL;
}

struct error *partials_merge(struct partial_list partials, struct recording_list recordings,
                             struct profile *profile)
{
    SCOPED(merger_free)
    struct merger merger = {
        .partials = partials,
        .recordings = recordings,
        .request = partials.items[0].request,
        .profile = profile,
    };
    TRY(make_renumberings(&merger));
    TRY(merge_events(&merger));
    TRY(merge_binaries(&merger));
    TRY(merge_frames(&merger));
    TRY(merger.request->stacks ? merge_nodes(&merger) : add_lone_nodes(profile));
    TRY(merge_threads(&merger));
    TRY(merge_details(&merger));
    merge_start_time(&merger);
    return merge_entries(&merger);
}
