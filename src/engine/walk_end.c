#include "engine/walk_end.h"

#include "base/text.h"
#include "engine/resolver/resolver.h"

static bool is_c_library(const char *name)
{
    return starts_with(name, "libc.") || starts_with(name, "libc-") ||
           starts_with(name, "libpthread") || starts_with(name, "ld-musl");
}

static enum stack_end judge_frames(const struct resolved_sample *sample)
{
    size_t mapped_depth = sample->resolver->mapped_depth;
    size_t addresses = sample->depth - mapped_depth;
    for (const struct frame *frame = sample->stack + mapped_depth; frame-- > sample->stack;) {
        if (frame->symbol && frame->mode != PERF_RECORD_MISC_KERNEL &&
            (frame->is_inlined ? frame->symbol->is_first
                               : symbol_cache_is_first(&sample->resolver->names, frame->symbol)))
            return STACK_END_COMPLETE;
        addresses += !frame->is_inlined;
    }
    const struct frame *outermost = &sample->stack[sample->depth - 1];
    if (sample->strays.size || !outermost->binary) // No code, so the walk had gone astray.
        return STACK_END_BROKEN;
    if (addresses >= (sample->sample.event->attr.sample_max_stack ?: KERNEL_STACK_LIMIT))
        return STACK_END_CUT;
    if (outermost->mode == PERF_RECORD_MISC_KERNEL ||
        outermost->mode == PERF_RECORD_MISC_GUEST_KERNEL)
        return STACK_END_COMPLETE;
    // In a stripped C library the first functions have no names. The doubt is in its favour.
    return !outermost->symbol && addresses > 1 && is_c_library(outermost->binary->short_name)
               ? STACK_END_COMPLETE
               : STACK_END_BROKEN;
}

enum stack_end judge_walk_end(const struct resolved_sample *sample)
{
    const struct event *event = sample->sample.event;
    // With --kernel-callchains, no walk of user space was asked for.
    if (!event_samples(event, PERF_SAMPLE_CALLCHAIN) ||
        (event->attr.exclude_callchain_user && !event_copies_stacks(event) &&
         !event_has_lbr_stacks(event)))
        return STACK_END_UNKNOWN;
    enum stack_end end = judge_frames(sample);
    // The CPU cannot lose its way, but it holds only so many calls.
    return end == STACK_END_BROKEN && event_has_lbr_stacks(event) ? STACK_END_CUT : end;
}
