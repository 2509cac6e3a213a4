#include "profile/tally.h"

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

static ALWAYS_INLINE struct tally_frame reduce_frame(const struct profile_request *request,
                                                     const struct frame *frame)
{
    bool keeps_offset = request->addresses || (request->unnamed_by_address && !frame->symbol);
    return (struct tally_frame){
        .binary = frame->binary,
        .symbol = frame->symbol,
        .source = request->lines ? frame->source : NULL,
        .offset = keeps_offset ? frame->offset : 0,
        .mode = frame->mode,
        .is_inlined = frame->is_inlined,
    };
}

static ALWAYS_INLINE uint32_t index_frame(struct tally *tally, struct tally_frame frame)
{
    return INDEX_IN(tally_frames, &tally->frames, frame);
}

static ALWAYS_INLINE uint32_t index_thread(struct tally *tally,
                                           const struct resolved_sample *sample)
{
    const struct profile_request *request = tally->request;
    struct profile_thread thread = {
        .comm = request->comms ? sample->comm : NULL,
        .pid = request->pids ? sample->sample.pid : 0,
        .tid = request->tids ? sample->sample.tid : 0,
        .cpu = request->cpus ? sample->sample.cpu : 0,
    };
    if (!tally->threads.count || !EQUAL_TALLY_THREADS(thread, tally->last_thread)) {
        tally->last_thread = thread;
        tally->last_thread_index = INDEX_IN(tally_threads, &tally->threads, thread);
    }
    return tally->last_thread_index;
}

static ALWAYS_INLINE uint32_t index_node(struct tally *tally, uint32_t caller, uint32_t frame)
{
    uint32_t node = INDEX_IN(tally_nodes, &tally->node_index, pack_halves(caller, frame));
    if (node == tally->nodes.count &&
        !vector_push(&tally->nodes, (struct profile_node){caller, frame}))
        return PROFILE_NONE;
    return node;
}

// Looks up only the frames within the part that the previous stack shares.
static uint32_t index_stack(struct tally *tally, const struct frame *stack, size_t depth)
{
    if (!vector_reserve(&tally->last_stack, depth))
        return PROFILE_NONE;
    size_t shared = tally->last_stack.count;
    uint32_t node = PROFILE_NONE;
    for (size_t level = 0; level < depth; level++) {
        struct tally_step *step = &tally->last_stack.items[level];
        struct tally_frame frame = reduce_frame(tally->request, &stack[depth - 1 - level]);
        if (level >= shared || !EQUAL_TALLY_FRAMES(frame, step->frame)) {
            shared = 0;
            tally->last_stack.count = level;
            uint32_t frame_index = index_frame(tally, frame);
            if (frame_index == PROFILE_NONE)
                return PROFILE_NONE;
            *step = (struct tally_step){frame, index_node(tally, node, frame_index)};
            if (step->node == PROFILE_NONE)
                return PROFILE_NONE;
            tally->last_stack.count++;
        }
        node = step->node;
    }
    return node;
}

static ALWAYS_INLINE bool count(struct tally *tally, struct tally_key key, uint64_t weight)
{
    struct tally_sums *sums = tally_entries_insert(&tally->entries, key, NULL);
    if (UNLIKELY(!sums))
        return false;
    sums->samples++;
    sums->weight += weight;
    return true;
}

static uint32_t index_address(struct tally *tally, const struct resolved_sample *sample,
                              uint64_t address)
{
    struct frame frame = resolve_address(sample, address);
    return index_frame(tally, reduce_frame(tally->request, &frame));
}

static struct error *add_branches(struct tally *tally, const struct resolved_sample *sample,
                                  struct tally_key key)
{
    for (size_t i = 0; i < sample_branch_count(&sample->sample); i++) {
        struct branch branch = sample_branch(&sample->sample, i);
        struct profile_detail detail = {
            .from = index_address(tally, sample, branch.from),
            .to = index_address(tally, sample, branch.to),
            .flags = branch.flags & BRANCH_PREDICTION_BITS,
            .latency = BRANCH_CYCLES(branch.flags),
        };
        TRY_ALLOC(detail.from != PROFILE_NONE && detail.to != PROFILE_NONE);
        key.detail = INDEX_IN(tally_details, &tally->details, detail);
        TRY_ALLOC(key.detail != PROFILE_NONE && count(tally, key, 1));
    }
    return NULL;
}

static struct error *add_access(struct tally *tally, const struct sample *sample,
                                struct tally_key key)
{
    bool has_three_weights = event_samples(sample->event, PERF_SAMPLE_WEIGHT_STRUCT);
    struct profile_detail detail = {
        .from = PROFILE_NONE,
        .to = PROFILE_NONE,
        .flags = sample->data_source,
        .latency = has_three_weights ? (uint32_t)sample->weight : sample->weight,
    };
    key.detail = INDEX_IN(tally_details, &tally->details, detail);
    TRY_ALLOC(key.detail != PROFILE_NONE && count(tally, key, MAXIMUM(detail.latency, 1)));
    return NULL;
}

static ALWAYS_INLINE uint32_t index_place(struct tally *tally, const struct resolved_sample *sample,
                                          uint32_t stack)
{
    struct tally_frame place = reduce_frame(tally->request, &sample->place);
    if (stack != PROFILE_NONE && sample->depth &&
        EQUAL_TALLY_FRAMES(place, tally->last_stack.items[sample->depth - 1].frame))
        return tally->nodes.items[stack].frame;
    return index_frame(tally, place);
}

struct error *tally_add(struct tally *tally, const struct resolved_sample *sample)
{
    const struct profile_request *request = tally->request;
    uint64_t time = sample->sample.time;
    if (time < tally->first_time || !tally->threads.count)
        tally->first_time = time;
    tally->last_time = MAXIMUM(tally->last_time, time);

    struct tally_key key = {
        .event = sample->sample.event->index,
        .thread = index_thread(tally, sample),
        .stack = PROFILE_NONE,
        .detail = PROFILE_NONE,
        .activity = (uint8_t)sample->activity,
        .time_slot = request->time_step ? time / request->time_step : 0,
    };
    if (request->stacks) {
        key.stack_end = (uint8_t)sample->stack_end;
        key.stack = sample->depth ? index_stack(tally, sample->stack, sample->depth)
                                  : index_stack(tally, &sample->place, 1);
        TRY_ALLOC(key.stack != PROFILE_NONE);
    }
    key.place = index_place(tally, sample, key.stack);
    TRY_ALLOC(key.thread != PROFILE_NONE && key.place != PROFILE_NONE);

    if (UNLIKELY(request->branches))
        return add_branches(tally, sample, key);
    if (UNLIKELY(request->accesses))
        return add_access(tally, &sample->sample, key);
    TRY_ALLOC(count(tally, key, sample->weight));
    return NULL;
}

void tally_free(struct tally *tally)
{
    tally_frames_free(&tally->frames);
    tally_threads_free(&tally->threads);
    tally_details_free(&tally->details);
    tally_nodes_free(&tally->node_index);
    vector_free(&tally->nodes);
    tally_entries_free(&tally->entries);
    vector_free(&tally->last_stack);
}
