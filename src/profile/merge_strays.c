// The runs of strays.
//
// A recording without frame pointers has millions of distinct strays, nearly all in one sample or
// two. As frames and nodes they would be most of the profile, although no graph shows them. So only
// the common ones get frames: those that may reach the request's share, and those that are frames
// in some other place of a stack. One frame stands for the rest, whose runs are kept as they are.
//
// Addresses are judged by their hashes, in tables that fit the cache. So a rare one may be taken
// for common, which costs a frame. The invariant is that it never goes the other way.
#include "base/slices.h"
#include "perfdata/callchain.h"
#include "profile/merge.h"
#include "profile/partial_stacks.h"

#define WEIGHT_SLOTS 65536
#define FRAMED_WORDS 8192
#define NODES_FOR_A_RUN 16

struct stray_judge {
    struct merger *merger;
    uint64_t *framed;       // A Bloom filter.
    uint64_t *weights;      // By partial and slot. In the end, the first partial's are the sums.
    uint64_t *least_common; // By partial and event. Likewise.
    // A bit for each slot that is common in some event. It spares most strays a miss of the cache.
    uint64_t heavy[WEIGHT_SLOTS / 64];
};

static void stray_judge_free(struct stray_judge *judge)
{
    free(judge->framed);
    free(judge->weights);
    free(judge->least_common);
}

static ALWAYS_INLINE size_t weight_slot(uint32_t event, uint64_t address)
{
    return ((hash_u64(address) >> 16) + event) % WEIGHT_SLOTS;
}

static ALWAYS_INLINE uint64_t *framed_word(const struct stray_judge *judge, uint64_t address)
{
    return &judge->framed[(hash_u64(address) >> 32) % FRAMED_WORDS];
}

static ALWAYS_INLINE uint64_t framed_bits(uint64_t address)
{
    uint64_t hash = hash_u64(address);
    return UINT64_C(1) << hash % 64 | UINT64_C(1) << hash / 64 % 64 | UINT64_C(1) << (hash >> 58);
}

static void mark_framed(struct stray_judge *judge, uint64_t address)
{
    *framed_word(judge, address) |= framed_bits(address);
}

static ALWAYS_INLINE bool is_framed(const struct stray_judge *judge, uint64_t address)
{
    return !(framed_bits(address) & ~*framed_word(judge, address));
}

static ALWAYS_INLINE bool is_common(const struct stray_judge *judge, uint32_t event,
                                    uint64_t address)
{
    size_t slot = weight_slot(event, address);
    return is_framed(judge, address) || (judge->heavy[slot / 64] >> slot % 64 & 1 &&
                                         judge->weights[slot] >= judge->least_common[event]);
}

static ALWAYS_INLINE void add_up_to_most(uint64_t *sum, uint64_t weight)
{
    *sum = *sum + weight < weight ? UINT64_MAX : *sum + weight;
}

// A walk that has gone astray often goes round in a circle. Gives that one's length, or the run's.
static size_t period_of(const struct stray_run *run)
{
    const uint64_t *last = &run->addresses[run->count - 1];
    size_t period = 1;
    while (period < run->count && *(last - period) != *last)
        period++;
    return period;
}

// Other repeats within a run count twice, which does no harm.
static struct error *weigh_partial(struct stray_judge *judge, struct slice piece)
{
    const struct partial *partial = &judge->merger->partials.items[piece.number];
    uint64_t *weights = judge->weights + piece.number * WEIGHT_SLOTS;
    uint64_t *wholes = judge->least_common + piece.number * judge->merger->profile->events.count;
    VECTOR_FOR_EACH(entry, &partial->entries)
        wholes[entry->event] += entry->weight;
    VECTOR_FOR_EACH(item, &partial->stray_runs) {
        const struct stray_run run = *item;
        size_t period = period_of(&run);
        for (size_t i = 0; i < run.count; i++) {
            uint64_t address = run.addresses[i];
            if (i >= period && address == run.addresses[i - period])
                continue;
            add_up_to_most(&weights[weight_slot(run.event, address)], run.weight);
        }
    }
    return NULL;
}
DEFINE_IN_SLICES(weigh_partial, struct stray_judge, 1)

static struct error *weigh_strays(struct stray_judge *judge)
{
    const struct merger *merger = judge->merger;
    size_t event_count = merger->profile->events.count;
    TRY_ALLOC(
        (judge->weights = calloc(merger->partials.count * WEIGHT_SLOTS, sizeof(uint64_t))) &&
        (judge->least_common = calloc(merger->partials.count * event_count, sizeof(uint64_t))));
    TRY(weigh_partial_in_slices(merger->profile->pool, merger->partials.count, judge));
    for (size_t i = WEIGHT_SLOTS; i < merger->partials.count * WEIGHT_SLOTS; i++)
        add_up_to_most(&judge->weights[i % WEIGHT_SLOTS], judge->weights[i]);
    uint64_t least = UINT64_MAX;
    for (size_t event = 0; event < event_count; event++) {
        uint64_t whole = 0;
        for (size_t i = 0; i < merger->partials.count; i++)
            whole += judge->least_common[i * event_count + event];
        judge->least_common[event] = share_of_weight(whole, merger->request->rare_stray_share);
        least = whole ? MINIMUM(least, judge->least_common[event]) : least;
    }
    for (size_t slot = 0; slot < WEIGHT_SLOTS; slot++)
        judge->heavy[slot / 64] |= (uint64_t)(judge->weights[slot] >= least) << slot % 64;
    return NULL;
}

// Also chooses the address that stands for the rare strays. If none is left, all strays are common.
static struct error *find_framed(struct stray_judge *judge)
{
    struct merger *merger = judge->merger;
    TRY_ALLOC(judge->framed = calloc(FRAMED_WORDS, sizeof(uint64_t)));
    mark_framed(judge, 0);
    for (size_t i = 0; i < merger->partials.count; i++) {
        VECTOR_FOR_EACH(frame, &merger->partials.items[i].frames) {
            if (frame->key.binary == PROFILE_NONE)
                mark_framed(judge, frame->key.offset);
        }
    }
    // No chain has a marker's value as an address, so only a sampled place can be in the way.
    for (uint64_t offset = UINT64_MAX; chain_is_marker(offset); offset--) {
        if (!is_framed(judge, offset)) {
            merger->stray_offset = offset;
            return NULL;
        }
    }
    memset(judge->framed, 0xff, FRAMED_WORDS * sizeof(uint64_t));
    return NULL;
}

// Gives the node of the run's innermost address, or PROFILE_NONE without memory.
static uint32_t unfold_run(const struct stray_judge *judge, const struct stray_run *run,
                           struct partial *partial)
{
    size_t left = run->count;
    while (left && !is_common(judge, run->event, run->addresses[left - 1]))
        left--;
    uint32_t node = PROFILE_NONE;
    if (left < run->count &&
        (node = partial_stray_stack(partial, run->count - left)) == PROFILE_NONE)
        return node;
    while (left--) {
        uint64_t *address = &run->addresses[left];
        bool has_frame = is_common(judge, run->event, *address);
        node = partial_stray_node(partial, node, has_frame ? *address : partial->stray_offset);
        if (node == PROFILE_NONE)
            break;
        *address *= !has_frame;
    }
    return node;
}

// By hashing, which is quicker than the merge's sorts if that leaves few. Threads keep their
// indexes.
static struct error *join_equal_stacks(struct partial *partial)
{
    SCOPED(partial_free) struct partial joined = {partial->request};
    TRY(partial_absorb(&joined, partial));
    vector_move(&partial->frames, &joined.frames);
    vector_move(&partial->nodes, &joined.nodes);
    vector_move(&partial->details, &joined.details);
    vector_move(&partial->entries, &joined.entries);
    partial->first_stray_node = 0;
    return NULL;
}

// The new frames and nodes are not compared with the old, and the nodes of many runs become equal.
static struct error *unfold_partial(struct stray_judge *judge, struct slice piece)
{
    struct partial *partial = &judge->merger->partials.items[piece.number];
    partial->stray_offset = judge->merger->stray_offset;
    partial->first_stray_node = partial->nodes.count;
    VECTOR_FOR_EACH(run, &partial->stray_runs) {
        uint32_t node = unfold_run(judge, run, partial);
        TRY_ALLOC(node != PROFILE_NONE);
        partial->nodes.items[run->node] = partial->nodes.items[node];
    }
    TRY(partial_finish(partial));
    bool has_many = partial->stray_runs.count > partial->nodes.count / NODES_FOR_A_RUN;
    return has_many ? join_equal_stacks(partial) : NULL;
}
DEFINE_IN_SLICES(unfold_partial, struct stray_judge, 1)

static size_t count_runs_of(struct partial_list partials)
{
    size_t count = 0;
    for (size_t i = 0; i < partials.count; i++)
        count += partials.items[i].stray_runs.count;
    return count;
}

struct error *unfold_strays(struct merger *merger)
{
    if (!count_runs_of(merger->partials))
        return NULL;
    SCOPED(stray_judge_free) struct stray_judge judge = {merger};
    TRY(find_framed(&judge));
    TRY(weigh_strays(&judge));
    return unfold_partial_in_slices(merger->profile->pool, merger->partials.count, &judge);
}

// PROFILE_NONE if no stray was rare. The frames without a binary come first, by mode and offset.
static uint32_t find_stand_in(const struct profile *profile, uint64_t offset)
{
    for (uint32_t index = 0; index < profile->frames.count; index++) {
        const struct profile_frame *frame = &profile->frames.items[index];
        if (profile->functions.items[frame->function].binary != PROFILE_NONE)
            break;
        if (frame->offset == offset)
            return index;
    }
    return PROFILE_NONE;
}

struct error *merge_strays(struct merger *merger)
{
    struct rare_strays *strays = &merger->profile->rare_strays;
    size_t count = count_runs_of(merger->partials);
    if (!count || !merger->stray_offset ||
        (strays->frame = find_stand_in(merger->profile, merger->stray_offset)) == PROFILE_NONE)
        return NULL;
    TRY_ALLOC(vector_reserve(&strays->runs, count));
    for (size_t i = 0; i < merger->partials.count; i++) {
        struct partial *partial = &merger->partials.items[i];
        TRY_ALLOC(vector_push(&strays->arenas, partial->stray_addresses));
        partial->stray_addresses = (struct arena){0};
        VECTOR_FOR_EACH(run, &partial->stray_runs) {
            run->thread = merger->renumberings[i].threads[run->thread];
            strays->runs.items[strays->runs.count++] = *run;
        }
        vector_free(&partial->stray_runs);
    }
    return NULL;
}
