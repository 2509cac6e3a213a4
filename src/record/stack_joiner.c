#include "record/stack_joiner.h"

#define LEAST_SIGHTINGS 3
#define LEAST_SHARED_FRAMES 3
#define LEAST_SHARED_BYTES KIB
// After a longer pause the events may have been disabled while the thread ran.
#define LONGEST_PAUSE NANOSECONDS_PER_SECOND

// The frames of a chain without its two markers, innermost first.
struct seen_frames {
    const uint64_t *addresses, *stack_pointers;
    size_t count;
    struct span copy;
};

void stack_joiner_forget(struct stack_joiner *joiner, int32_t tid)
{
    struct known_stack *known = known_stacks_find(&joiner->threads, tid);
    if (!known)
        return;
    vector_free(&known->frames);
    known_stacks_remove(&joiner->threads, tid);
}

void stack_joiner_clear(struct stack_joiner *joiner)
{
    MAP_FOR_EACH(slot, &joiner->threads)
        vector_free(&slot->value.frames);
    known_stacks_free(&joiner->threads);
}

// The outermost frame's extent is not known, so it has no contents.
static struct known_frame frame_at(const struct seen_frames *seen, size_t index)
{
    struct known_frame frame = {seen->addresses[index], seen->stack_pointers[index], 0, 1};
    if (index + 1 < seen->count) {
        struct cursor copy = cursor_over(seen->copy, false);
        cursor_skip(&copy, frame.sp - seen->stack_pointers[0]);
        struct span bytes = cursor_span(&copy, seen->stack_pointers[index + 1] - frame.sp);
        frame.contents = hash_bytes(bytes.bytes, bytes.size);
    }
    return frame;
}

static bool same_place(const struct known_frame *a, const struct known_frame *b)
{
    return a->address == b->address && a->sp == b->sp;
}

// How many known frames lie beyond the cut, or 0 unless they are certain to be there still.
static size_t count_hidden_frames(const struct known_stack *known, const struct seen_frames *seen)
{
    const struct known_frame *frames = known->frames.items;
    struct known_frame last = frame_at(seen, seen->count - 1);
    size_t hidden = 0;
    for (; hidden < known->frames.count && frames[hidden].sp > last.sp; hidden++)
        if (frames[hidden].sightings < LEAST_SIGHTINGS)
            return 0;
    if (hidden == known->frames.count || !same_place(&frames[hidden], &last))
        return 0;

    for (size_t shared = 1; shared < seen->count && hidden + shared < known->frames.count;
         shared++) {
        struct known_frame frame = frame_at(seen, seen->count - 1 - shared);
        const struct known_frame *earlier = &frames[hidden + shared];
        if (!same_place(earlier, &frame) || earlier->contents != frame.contents)
            return 0;
        if (shared >= LEAST_SHARED_FRAMES && last.sp - frame.sp >= LEAST_SHARED_BYTES)
            return hidden;
    }
    return 0;
}

// Lays the seen frames over all but the first `hidden` known ones.
static struct error *remember(struct known_stack *known, size_t hidden,
                              const struct seen_frames *seen)
{
    size_t earlier_count = known->frames.count;
    TRY_ALLOC(vector_resize(&known->frames, hidden + seen->count));
    bool continues = true;
    for (size_t at = hidden; at < known->frames.count; at++) {
        struct known_frame *earlier = &known->frames.items[at];
        struct known_frame frame = frame_at(seen, known->frames.count - 1 - at);
        continues = continues && at < earlier_count && same_place(earlier, &frame);
        if (continues)
            frame.sightings = MINIMUM(earlier->sightings + 1, LEAST_SIGHTINGS);
        // The frame at the cut was seen only in part.
        if (hidden && at == hidden)
            frame.contents = earlier->contents;
        *earlier = frame;
    }
    return NULL;
}

static bool has_signal_frame(const struct seen_frames *seen)
{
    for (size_t i = 0; i < seen->count; i++)
        if (chain_is_marker(seen->addresses[i]))
            return true;
    return false;
}

static struct error *join(struct known_stack *known, const struct seen_frames *seen,
                          struct unwound_stack *stack)
{
    size_t hidden = count_hidden_frames(known, seen);
    if (!hidden || stack->count + hidden > stack->capacity) {
        known->frames.count = 0;
        return NULL;
    }
    TRY(remember(known, hidden, seen));
    stack->count--;
    while (hidden)
        stack->chain[stack->count++] = known->frames.items[--hidden].address;
    stack->chain[stack->count++] = CHAIN_END_COMPLETE;
    return NULL;
}

// Between the samples of any other event, a thread may have run for long.
static bool follows_running_time(const struct event *event)
{
    uint32_t counter = (uint32_t)event->attr.config; // The upper half names a hybrid CPU's PMU.
    return event_counts_time(event) ||
           (event->attr.type == PERF_TYPE_HARDWARE &&
            (counter == PERF_COUNT_HW_CPU_CYCLES || counter == PERF_COUNT_HW_REF_CPU_CYCLES ||
             counter == PERF_COUNT_HW_INSTRUCTIONS));
}

struct error *stack_joiner_take(struct stack_joiner *joiner, const struct sample *sample,
                                struct unwound_stack *stack)
{
    if (!follows_running_time(sample->event))
        return NULL;
    struct seen_frames seen = {stack->chain + 1, stack->stack_pointers + 1, stack->count - 2,
                               sample->user_stack};
    enum stack_end end = chain_end(stack->chain[stack->count - 1]);
    struct known_stack *known = known_stacks_find(&joiner->threads, sample->tid);
    if (known && sample->time - known->time > LONGEST_PAUSE)
        known->frames.count = 0;

    uint64_t depth = seen.stack_pointers[seen.count - 1] - seen.stack_pointers[0];
    bool is_deep = depth >= sample->event->attr.sample_stack_user / 4;
    bool is_useful = end == STACK_END_CUT ? known != NULL : end == STACK_END_COMPLETE && is_deep;
    if (!is_useful || has_signal_frame(&seen)) {
        stack_joiner_forget(joiner, sample->tid);
        return NULL;
    }
    known = known_stacks_insert(&joiner->threads, sample->tid, NULL);
    TRY_ALLOC(known);
    known->time = sample->time;
    return end == STACK_END_CUT ? join(known, &seen, stack) : remember(known, 0, &seen);
}
