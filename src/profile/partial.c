#include "profile/partial.h"

// The index of `key` in a map that numbers its keys in order, or PROFILE_NONE without memory.
#define INDEX_IN(type, map, key)                                                                   \
    ({                                                                                             \
        bool added_ = false;                                                                       \
        uint32_t *index_ = type##_insert(map, key, &added_);                                       \
        if (UNLIKELY(added_))                                                                      \
            *index_ = (uint32_t)(map)->count - 1;                                                  \
        LIKELY(index_) ? *index_ : PROFILE_NONE;                                                   \
    })

#define BRANCH_PREDICTION_BITS 0x3
#define BRANCH_CYCLES(flags) ((flags) >> 4 & 0xffff)

static ALWAYS_INLINE struct partial_frame reduce_frame(const struct profile_request *request,
                                                       const struct frame *frame)
{
    bool keeps_offset = request->addresses || (request->unnamed_by_address && !frame->symbol);
    return (struct partial_frame){
        .binary = frame->binary,
        .symbol = frame->symbol,
        .source = request->lines ? frame->source : NULL,
        .offset = keeps_offset ? frame->offset : 0,
        .mode = frame->mode,
        .is_inlined = frame->is_inlined,
    };
}

static ALWAYS_INLINE uint32_t index_frame(struct partial *partial, struct partial_frame frame)
{
    return INDEX_IN(partial_frames, &partial->frames, frame);
}

static ALWAYS_INLINE uint32_t index_thread(struct partial *partial,
                                           const struct resolved_sample *sample)
{
    const struct profile_request *request = partial->request;
    struct profile_thread thread = {
        .comm = request->comms ? sample->comm : NULL,
        .pid = request->pids ? sample->sample.pid : 0,
        .tid = request->tids ? sample->sample.tid : 0,
        .cpu = request->cpus ? sample->sample.cpu : 0,
    };
    if (!partial->threads.count || !EQUAL_PARTIAL_THREADS(thread, partial->last_thread)) {
        partial->last_thread = thread;
        partial->last_thread_index = INDEX_IN(partial_threads, &partial->threads, thread);
    }
    return partial->last_thread_index;
}

static ALWAYS_INLINE uint32_t index_node(struct partial *partial, uint32_t caller, uint32_t frame)
{
    uint32_t node = INDEX_IN(partial_nodes, &partial->node_index, pack_halves(caller, frame));
    if (node == partial->nodes.count &&
        !vector_push(&partial->nodes, (struct profile_node){caller, frame}))
        return PROFILE_NONE;
    return node;
}

// Looks up only the frames within the part that the previous stack shares.
static uint32_t index_stack(struct partial *partial, const struct frame *stack, size_t depth)
{
    if (!vector_reserve(&partial->last_stack, depth))
        return PROFILE_NONE;
    size_t shared = partial->last_stack.count;
    uint32_t node = PROFILE_NONE;
    for (size_t level = 0; level < depth; level++) {
        struct partial_step *step = &partial->last_stack.items[level];
        struct partial_frame frame = reduce_frame(partial->request, &stack[depth - 1 - level]);
        if (level >= shared || !EQUAL_PARTIAL_FRAMES(frame, step->frame)) {
            shared = 0;
            partial->last_stack.count = level;
            uint32_t frame_index = index_frame(partial, frame);
            if (frame_index == PROFILE_NONE)
                return PROFILE_NONE;
            *step = (struct partial_step){frame, index_node(partial, node, frame_index)};
            if (step->node == PROFILE_NONE)
                return PROFILE_NONE;
            partial->last_stack.count++;
        }
        node = step->node;
    }
    return node;
}

static ALWAYS_INLINE bool count(struct partial *partial, struct partial_key key, uint64_t weight)
{
    struct partial_sums *sums = partial_entries_insert(&partial->entries, key, NULL);
    if (UNLIKELY(!sums))
        return false;
    sums->samples++;
    sums->weight += weight;
    return true;
}

static uint32_t index_address(struct partial *partial, const struct resolved_sample *sample,
                              uint64_t address)
{
    struct frame frame = resolve_address(sample, address);
    return index_frame(partial, reduce_frame(partial->request, &frame));
}

static struct error *add_branches(struct partial *partial, const struct resolved_sample *sample,
                                  struct partial_key key)
{
    for (size_t i = 0; i < sample_branch_count(&sample->sample); i++) {
        struct branch branch = sample_branch(&sample->sample, i);
        struct profile_detail detail = {
            .from = index_address(partial, sample, branch.from),
            .to = index_address(partial, sample, branch.to),
            .flags = branch.flags & BRANCH_PREDICTION_BITS,
            .latency = BRANCH_CYCLES(branch.flags),
        };
        TRY_ALLOC(detail.from != PROFILE_NONE && detail.to != PROFILE_NONE);
        key.place = detail.to;
        key.detail = INDEX_IN(partial_details, &partial->details, detail);
        TRY_ALLOC(key.detail != PROFILE_NONE && count(partial, key, 1));
    }
    return NULL;
}

static struct error *add_access(struct partial *partial, const struct sample *sample,
                                struct partial_key key)
{
    bool has_three_weights = event_samples(sample->event, PERF_SAMPLE_WEIGHT_STRUCT);
    struct profile_detail detail = {
        .from = PROFILE_NONE,
        .to = PROFILE_NONE,
        .flags = sample->data_source,
        .latency = has_three_weights ? (uint32_t)sample->weight : sample->weight,
    };
    key.detail = INDEX_IN(partial_details, &partial->details, detail);
    TRY_ALLOC(key.detail != PROFILE_NONE && count(partial, key, MAXIMUM(detail.latency, 1)));
    return NULL;
}

static ALWAYS_INLINE uint32_t index_place(struct partial *partial,
                                          const struct resolved_sample *sample, uint32_t stack)
{
    struct partial_frame place = reduce_frame(partial->request, &sample->place);
    if (stack != PROFILE_NONE && sample->depth &&
        EQUAL_PARTIAL_FRAMES(place, partial->last_stack.items[sample->depth - 1].frame))
        return partial->nodes.items[stack].frame;
    return index_frame(partial, place);
}

struct error *partial_add(struct partial *partial, const struct resolved_sample *sample)
{
    const struct profile_request *request = partial->request;
    uint64_t time = sample->sample.time;
    if (time < partial->first_time || !partial->threads.count)
        partial->first_time = time;

    struct partial_key key = {
        .event = sample->sample.event->index,
        .thread = index_thread(partial, sample),
        .stack = PROFILE_NONE,
        .detail = PROFILE_NONE,
        .activity = (uint8_t)sample->activity,
        .magnitude = request->magnitudes ? (uint8_t)(63 - __builtin_clzll(sample->weight | 1)) : 0,
        .time_slot = request->time_step ? time / request->time_step : 0,
    };
    if (request->stacks) {
        key.stack_end = (uint8_t)sample->stack_end;
        key.stack = sample->depth ? index_stack(partial, sample->stack, sample->depth)
                                  : index_stack(partial, &sample->place, 1);
        TRY_ALLOC(key.stack != PROFILE_NONE);
    }
    key.place = index_place(partial, sample, key.stack);
    TRY_ALLOC(key.thread != PROFILE_NONE && key.place != PROFILE_NONE);
    TRY_ALLOC(key.thread < partial->last_times.count || vector_push(&partial->last_times, 0));
    partial->last_times.items[key.thread] = MAXIMUM(partial->last_times.items[key.thread], time);

    if (UNLIKELY(request->branches) &&
        event_samples(sample->sample.event, PERF_SAMPLE_BRANCH_STACK))
        return add_branches(partial, sample, key);
    if (UNLIKELY(request->accesses) && event_samples(sample->sample.event, PERF_SAMPLE_DATA_SRC))
        return add_access(partial, &sample->sample, key);
    TRY_ALLOC(count(partial, key, sample->weight));
    return NULL;
}

void partial_free(struct partial *partial)
{
    partial_frames_free(&partial->frames);
    partial_threads_free(&partial->threads);
    partial_details_free(&partial->details);
    partial_nodes_free(&partial->node_index);
    vector_free(&partial->nodes);
    partial_entries_free(&partial->entries);
    vector_free(&partial->last_times);
    vector_free(&partial->last_stack);
}
