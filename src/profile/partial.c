#include "profile/partial.h"

#include "profile/partial_stacks.h"

#define BRANCH_PREDICTION_BITS 0x3
#define BRANCH_CYCLES(flags) ((flags) >> 4 & 0xffff)

static ALWAYS_INLINE struct frame_key reduce_frame(const struct profile_request *request,
                                                   const struct frame *frame)
{
    bool keeps_offset = request->addresses | (request->unnamed_by_address & !frame->symbol);
    return (struct frame_key){
        .symbol = frame->symbol,
        .source = request->lines ? frame->source : NULL,
        .offset = frame->offset * keeps_offset,
        .binary = frame->binary ? frame->binary->id : PROFILE_NONE,
        .mode = frame->mode,
        .is_inlined = frame->is_inlined,
    };
}

// By arithmetic: gcc would compare two ids as one, and stall on storing them for that.
static ALWAYS_INLINE bool equal_threads(const struct profile_thread *a,
                                        const struct profile_thread *b)
{
    return a->comm == b->comm && a->core == b->core && a->host == b->host && a->tags == b->tags &&
           !((uint32_t)(a->pid ^ b->pid) | (uint32_t)(a->tid ^ b->tid) | (a->cpu ^ b->cpu));
}

static ALWAYS_INLINE struct profile_thread thread_of(const struct partial *partial,
                                                     const struct resolved_sample *sample,
                                                     const struct tags *tags)
{
    const struct profile_request *request = partial->request;
    return (struct profile_thread){
        .host = partial->host,
        .comm = request->comms ? sample->comm : NULL,
        .core = request->cores ? sample->sample.event->core : NULL,
        .tags = tags,
        .pid = request->pids ? sample->sample.pid : 0,
        .tid = request->tids ? sample->sample.tid : 0,
        .cpu = request->cpus ? sample->sample.cpu : 0,
    };
}

static ALWAYS_INLINE uint32_t index_thread(struct partial *partial, struct profile_thread thread)
{
    if (partial->last_thread < partial->threads.count &&
        equal_threads(&thread, &partial->threads.items[partial->last_thread]))
        return partial->last_thread;
    uint64_t hash = hash_pair((uintptr_t)thread.comm + (uintptr_t)thread.host +
                                  (uintptr_t)thread.tags + thread.cpu,
                              pack_halves((uint32_t)thread.pid, (uint32_t)thread.tid));
    return partial->last_thread =
               index_set_intern(&partial->thread_set, &partial->threads, hash, other,
                                equal_threads(&thread, &partial->threads.items[other]), thread);
}

static uint32_t index_detail(struct partial *partial, struct profile_detail detail)
{
    return index_set_intern(
        &partial->detail_set, &partial->details, hash_bytes(&detail, sizeof detail), other,
        memcmp(&detail, &partial->details.items[other], sizeof detail) == 0, detail);
}

static ALWAYS_INLINE bool equal_entries(const struct partial_entry *a,
                                        const struct partial_entry *b)
{
    return a->thread == b->thread && a->stack == b->stack && a->place == b->place &&
           a->event == b->event && a->detail == b->detail && a->time_slot == b->time_slot &&
           a->activity == b->activity && a->stack_end == b->stack_end &&
           a->likely_end == b->likely_end && a->magnitude == b->magnitude;
}

static ALWAYS_INLINE uint32_t *first_entry_of(struct partial *partial,
                                              const struct partial_entry *entry)
{
    return entry->stack == PROFILE_NONE ? &partial->frames.items[entry->place].first_entry
                                        : &partial->nodes.items[entry->stack].first_entry;
}

static ALWAYS_INLINE bool count_entry(struct partial *partial, const struct partial_entry *entry)
{
    struct partial_entry *entries = partial->entries.items;
    uint32_t *first = first_entry_of(partial, entry);
    *first = MINIMUM(*first, (uint32_t)partial->entries.count);
    uint32_t found = *first;
    if (found < partial->entries.count && !equal_entries(entry, &entries[found])) {
        uint64_t hash =
            hash_pair(hash_pair(pack_halves(entry->stack, entry->place), entry->time_slot),
                      pack_halves(entry->detail, entry->thread) + ((uint64_t)entry->event << 20));
        found = index_set_find_or_add(&partial->entry_set, hash, partial->entries.count, other,
                                      equal_entries(entry, &entries[other]));
    }
    if (found >= partial->entries.count)
        return found != PROFILE_NONE && vector_push(&partial->entries, *entry);
    entries[found].samples += entry->samples;
    entries[found].weight += entry->weight;
    return true;
}

static bool look_up_frames(struct partial *partial)
{
    if (partial->frame_set.count) {
        VECTOR_FOR_EACH(frame, &partial->pending_frames)
            __builtin_prefetch(index_set_start(&partial->frame_set, frame->hash));
        VECTOR_FOR_EACH(frame, &partial->pending_frames) {
            const struct partial_frame *likely =
                &partial->frames.items[index_set_start(&partial->frame_set, frame->hash)->index];
            __builtin_prefetch(&likely->key);
            __builtin_prefetch(&likely->first_entry);
        }
    }
    VECTOR_FOR_EACH(frame, &partial->pending_frames) {
        frame->index = index_frame(partial, &frame->key, frame->hash);
        if (UNLIKELY(frame->index == PROFILE_NONE))
            return false;
        uint32_t node = partial->frames.items[frame->index].first_node;
        if (node != PROFILE_NONE)
            __builtin_prefetch(&partial->nodes.items[node]);
    }
    return true;
}

static bool look_up_stacks(struct partial *partial)
{
    const struct pending_frame *frame = partial->pending_frames.items;
    if (!frame)
        return true;
    partial_expect_stacks(partial);
    uint32_t *path = partial->last_nodes.items;
    for (struct pending_sample *sample = partial->pending;
         sample < partial->pending + partial->pending_count; sample++) {
        struct partial_entry *entry = &sample->entry;
        entry->stack = sample->shared_depth ? path[sample->shared_depth - 1] : entry->stack;
        for (uint32_t level = sample->shared_depth; level < sample->depth; level++) {
            entry->stack = path[level] = index_node(partial, entry->stack, frame++->index);
            if (UNLIKELY(entry->stack == PROFILE_NONE))
                return false;
        }
        partial->last_nodes.count = sample->depth ?: partial->last_nodes.count;
        entry->place =
            sample->has_own_place ? frame++->index : partial->nodes.items[entry->stack].frame;
        uint32_t likely = *first_entry_of(partial, entry);
        if (likely != PROFILE_NONE) {
            __builtin_prefetch(&partial->entries.items[likely].event);
            __builtin_prefetch(&partial->entries.items[likely].weight);
        }
    }
    return true;
}

// Its time slots are nanoseconds.
static bool list_sample(struct partial *partial, const struct partial_entry *entry)
{
    return vector_push(&partial->samples,
                       (struct profile_sample){entry->time_slot, entry->weight, entry->thread,
                                               entry->stack, entry->place, entry->event,
                                               entry->activity});
}

static struct error *count_pending(struct partial *partial)
{
    TRY_ALLOC((!partial->pending_runs.size || partial_look_up_runs(partial)) &&
              look_up_frames(partial) && look_up_stacks(partial));
    for (size_t i = 0; i < partial->pending_count; i++)
        TRY_ALLOC(UNLIKELY(partial->request->lists_samples)
                      ? list_sample(partial, &partial->pending[i].entry)
                      : count_entry(partial, &partial->pending[i].entry));
    partial->pending_count = partial->pending_frames.count = 0;
    return NULL;
}

// The caller has made room.
static ALWAYS_INLINE void queue_frame(struct partial *partial, struct frame_key key)
{
    struct pending_frame *frame = &partial->pending_frames.items[partial->pending_frames.count++];
    frame->key = key;
    frame->hash = frame_key_hash(&key);
}

// Returns how many outer frames the stack shares with the previous one.
static uint32_t queue_stack(struct partial *partial, const struct resolved_sample *sample)
{
    const struct frame *stack = sample->stack;
    uint32_t depth = (uint32_t)sample->depth;
    struct frame_key *last = partial->last_frames.items;
    const struct profile_request *request = partial->request;
    uint32_t shared = 0;
    if (partial->last_deep_number && sample->deep_number == partial->last_deep_number + 1)
        shared = (uint32_t)MINIMUM(sample->shared_depth, partial->last_frames.count);
    partial->last_deep_number = sample->deep_number;
    for (size_t most = MINIMUM(depth, partial->last_frames.count); shared < most; shared++) {
        struct frame_key key = reduce_frame(request, &stack[depth - 1 - shared]);
        if (!frame_keys_equal(&key, &last[shared]))
            break;
    }
    for (uint32_t level = shared; level < depth; level++) {
        struct frame_key key = reduce_frame(request, &stack[depth - 1 - level]);
        last[level] = key;
        queue_frame(partial, key);
    }
    partial->last_frames.count = depth;
    return shared;
}

// Only stacks that are known to end alike can share frames.
static ALWAYS_INLINE bool queue_strays(struct partial *partial, struct span strays,
                                       struct pending_sample *pending)
{
    struct partial_entry *entry = &pending->entry;
    if (strays.size && partial->request->unnamed_by_address) {
        pending->run_size = (uint32_t)strays.size;
        pending->run_hash = (uint32_t)hash_pair(hash_bytes(strays.bytes, strays.size),
                                                pack_halves(entry->event, entry->thread));
        buffer_append_span(&partial->pending_runs, strays);
        partial->last_frames.count = 0;
        partial->last_stray_size = strays.size;
        return !partial->pending_runs.failed;
    }
    partial->last_frames.count *= strays.size == partial->last_stray_size;
    partial->last_stray_size = strays.size;
    return !strays.size ||
           (entry->stack = partial_stray_stack(partial, strays.size / WORD)) != PROFILE_NONE;
}

// What a sample, or one of its branches, adds to the profile.
struct contribution {
    const struct frame *place;
    uint32_t thread, detail;
    uint64_t weight;
};

static ALWAYS_INLINE struct error *queue_sample(struct partial *partial,
                                                const struct resolved_sample *sample,
                                                struct contribution what)
{
    const struct profile_request *request = partial->request;
    uint32_t depth = request->stacks ? (uint32_t)sample->depth : 0;
    TRY_ALLOC(vector_reserve(&partial->pending_frames, partial->pending_frames.count + depth + 1));
    struct pending_sample *pending = &partial->pending[partial->pending_count];
    *pending = (struct pending_sample){
        .entry = {.event = partial->events[sample->sample.event->index],
                  .thread = what.thread,
                  .stack = PROFILE_NONE,
                  .detail = what.detail,
                  .activity = (uint8_t)sample->activity,
                  .stack_end = depth ? (uint8_t)sample->stack_end : 0,
                  .likely_end = depth ? (uint8_t)sample->likely_end : 0,
                  .magnitude =
                      request->magnitudes ? (uint8_t)(63 - __builtin_clzll(what.weight | 1)) : 0,
                  .time_slot = request->time_step ? sample->sample.time / request->time_step
                                                  : sample->sample.time * request->lists_samples,
                  .samples = 1 + sample->repeats,
                  .weight = what.weight},
        .depth = depth,
        .has_own_place = true,
    };
    struct frame_key place = reduce_frame(request, what.place);
    if (request->place_addresses)
        place.offset = what.place->offset;
    if (depth) {
        TRY_ALLOC(vector_reserve(&partial->last_frames, depth) &&
                  vector_reserve(&partial->last_nodes, depth) &&
                  queue_strays(partial, sample->strays, pending));
        pending->shared_depth = queue_stack(partial, sample);
        pending->has_own_place = !frame_keys_equal(&place, &partial->last_frames.items[depth - 1]);
    }
    if (pending->has_own_place)
        queue_frame(partial, place);
    return ++partial->pending_count == MOST_PENDING ? count_pending(partial) : NULL;
}

static uint32_t index_place(struct partial *partial, const struct frame *place)
{
    struct frame_key key = reduce_frame(partial->request, place);
    return index_frame(partial, &key, frame_key_hash(&key));
}

static struct error *add_branches(struct partial *partial, const struct resolved_sample *sample,
                                  uint32_t thread)
{
    for (size_t i = 0; i < sample_branch_count(&sample->sample); i++) {
        struct branch branch = sample_branch(&sample->sample, i);
        struct frame from = resolve_address(sample, branch.from);
        struct frame to = resolve_address(sample, branch.to);
        struct profile_detail detail = {.flags = branch.flags & BRANCH_PREDICTION_BITS,
                                        .latency = BRANCH_CYCLES(branch.flags)};
        TRY_ALLOC((detail.from = index_place(partial, &from)) != PROFILE_NONE &&
                  (detail.to = index_place(partial, &to)) != PROFILE_NONE);
        struct contribution what = {&to, thread, index_detail(partial, detail), 1};
        TRY_ALLOC(what.detail != PROFILE_NONE);
        TRY(queue_sample(partial, sample, what));
    }
    return NULL;
}

static struct error *add_access(struct partial *partial, const struct resolved_sample *resolved,
                                uint32_t thread)
{
    const struct sample *sample = &resolved->sample;
    bool has_three_weights = event_samples(sample->event, PERF_SAMPLE_WEIGHT_STRUCT);
    uint64_t latency = has_three_weights ? (uint32_t)sample->weight : sample->weight;
    struct profile_detail detail = {PROFILE_NONE, PROFILE_NONE, sample->data_source, latency};
    struct contribution what = {&resolved->place, thread, index_detail(partial, detail),
                                MAXIMUM(latency, 1)};
    TRY_ALLOC(what.detail != PROFILE_NONE);
    return queue_sample(partial, resolved, what);
}

static struct error *add_described(struct partial *partial, const struct resolved_sample *sample,
                                   uint32_t thread)
{
    struct sample_describer *describer = partial->request->describer;
    partial->description.size = 0;
    TRY(describer->describe(describer, partial->recording, partial->worker, sample,
                            &partial->description));
    struct contribution what = {&sample->place, thread, PROFILE_NONE, sample->weight};
    if (partial->description.size) {
        struct profile_detail detail = {.from = PROFILE_NONE, .to = PROFILE_NONE};
        TRY_ALLOC(detail.text =
                      string_pool_intern(&partial->texts, buffer_string(&partial->description)));
        TRY_ALLOC((what.detail = index_detail(partial, detail)) != PROFILE_NONE);
    }
    TRY(buffer_check(&partial->description));
    return queue_sample(partial, sample, what);
}

// Finds a thread that has samples between these times.
static ALWAYS_INLINE uint32_t see_thread(struct partial *partial, struct profile_thread thread,
                                         uint64_t first_time, uint64_t last_time)
{
    if (first_time < partial->first_time || !partial->threads.count)
        partial->first_time = first_time;
    uint32_t index = index_thread(partial, thread);
    if (LIKELY(index != PROFILE_NONE) && partial->threads.items[index].last_time < last_time)
        partial->threads.items[index].last_time = last_time;
    return index;
}

static struct error *add_time_on_cpu(struct partial *partial, const struct resolved_sample *sample,
                                     uint32_t thread)
{
    struct resolved_sample again = *sample;
    again.activity = ACTIVITY_ON_CPU;
    return queue_sample(
        partial, &again,
        (struct contribution){&sample->place, thread, PROFILE_NONE, sample->time_on_cpu});
}

// Leaves `ret` NULL if the tagger leaves the sample out.
static struct error *find_tags(struct partial *partial, const struct resolved_sample *sample,
                               const struct tags **ret)
{
    struct sample_tagger *tagger = partial->request->tagger;
    struct tags tags = {0};
    bool is_taken = true;
    TRY(tagger->tag(tagger, partial->recording, partial->worker, sample, &tags, &is_taken));
    const struct tags *found = is_taken ? &tags : NULL;
    TRY(tag_pool_intern(&partial->tags, &found));
    *ret = found;
    return NULL;
}

struct error *partial_add(struct partial *partial, const struct resolved_sample *sample)
{
    const struct tags *tags = NULL;
    if (UNLIKELY(partial->request->tagger)) {
        TRY(find_tags(partial, sample, &tags));
        if (!tags)
            return NULL;
    }
    uint32_t thread = see_thread(partial, thread_of(partial, sample, tags), sample->sample.time,
                                 MAXIMUM(sample->sample.time, sample->last_time));
    TRY_ALLOC(thread != PROFILE_NONE);
    const struct event *event = sample->sample.event;
    if (UNLIKELY(partial->request->branches) && event_samples(event, PERF_SAMPLE_BRANCH_STACK))
        return add_branches(partial, sample, thread);
    if (UNLIKELY(partial->request->accesses) && event_samples(event, PERF_SAMPLE_DATA_SRC))
        return add_access(partial, sample, thread);
    if (UNLIKELY(partial->request->describer))
        return add_described(partial, sample, thread);
    if (UNLIKELY(sample->time_on_cpu) && !partial->request->lists_samples)
        TRY(add_time_on_cpu(partial, sample, thread));
    return queue_sample(
        partial, sample,
        (struct contribution){&sample->place, thread, PROFILE_NONE, sample->weight});
}

struct error *partial_absorb(struct partial *partial, const struct partial *other)
{
    AUTO_FREE uint32_t *frames = calloc(other->frames.count + other->nodes.count +
                                            other->threads.count + other->details.count + 1,
                                        sizeof *frames);
    TRY_ALLOC(frames);
    uint32_t *nodes = frames + other->frames.count;
    uint32_t *threads = nodes + other->nodes.count;
    uint32_t *details = threads + other->threads.count;
    for (size_t i = 0; i < other->frames.count; i++) {
        const struct frame_key *key = &other->frames.items[i].key;
        TRY_ALLOC((frames[i] = index_frame(partial, key, frame_key_hash(key))) != PROFILE_NONE);
    }
    for (size_t place = 0; place < other->nodes.count; place++) {
        size_t i = partial_node_in_order(other, place);
        const struct partial_node *node = &other->nodes.items[i];
        nodes[i] = index_node(partial, renumber(nodes, node->caller), frames[node->frame]);
        TRY_ALLOC(nodes[i] != PROFILE_NONE);
    }
    for (size_t i = 0; i < other->threads.count; i++) {
        struct profile_thread thread = other->threads.items[i];
        threads[i] = see_thread(partial, thread, other->first_time, thread.last_time);
        TRY_ALLOC(threads[i] != PROFILE_NONE);
    }
    for (size_t i = 0; i < other->details.count; i++) {
        struct profile_detail detail = other->details.items[i];
        detail.from = renumber(frames, detail.from);
        detail.to = renumber(frames, detail.to);
        TRY_ALLOC((details[i] = index_detail(partial, detail)) != PROFILE_NONE);
    }
    for (size_t i = 0; i < other->entries.count; i++) {
        struct partial_entry entry = other->entries.items[i];
        entry.thread = threads[entry.thread];
        entry.stack = renumber(nodes, entry.stack);
        entry.place = frames[entry.place];
        entry.detail = renumber(details, entry.detail);
        TRY_ALLOC(count_entry(partial, &entry));
    }
    return NULL;
}

static void free_lookups(struct partial *partial)
{
    index_set_free(&partial->frame_set);
    index_set_free(&partial->node_set);
    index_set_free(&partial->thread_set);
    index_set_free(&partial->detail_set);
    index_set_free(&partial->entry_set);
    index_set_free(&partial->run_set);
    vector_free(&partial->stray_stacks);
    buffer_free(&partial->description);
    vector_free(&partial->last_frames);
    vector_free(&partial->last_nodes);
    vector_free(&partial->pending_frames);
    buffer_free(&partial->pending_runs);
}

struct error *partial_finish(struct partial *partial)
{
    TRY(count_pending(partial));
    free_lookups(partial);
    return NULL;
}

void partial_free(struct partial *partial)
{
    free_lookups(partial);
    vector_free(&partial->frames);
    vector_free(&partial->nodes);
    vector_free(&partial->threads);
    vector_free(&partial->details);
    string_pool_free(&partial->texts);
    tag_pool_free(&partial->tags);
    vector_free(&partial->entries);
    vector_free(&partial->samples);
    vector_free(&partial->stray_runs);
    arena_free(&partial->stray_addresses);
}
