#include "engine/resolver/deep_stack.h"

struct shared_end deep_stack_match(const struct deep_stack *stack,
                                   const struct address_space *space, struct span chain)
{
    size_t length = chain.size / WORD;
    if (!space || stack->space != space)
        return (struct shared_end){0};
    const uint64_t *kept_end = stack->chain + MAX_STACK_DEPTH;
    size_t markers = chain_is_marker(kept_end[-1]);
    size_t equal = 0;
    for (size_t most = MINIMUM(length, stack->entry_count); equal < most; equal++) {
        uint64_t entry = span_u64(chain, length - 1 - equal);
        if (entry != *(kept_end - 1 - equal) || (equal && chain_is_marker(entry)))
            break;
    }
    // The innermost of them may follow a marker, and then is no return address.
    if (equal <= markers + 1)
        return (struct shared_end){0};
    struct shared_end shared = {equal - 1, equal - 1 - markers, stack->depth};
    const struct frame *frame = deep_stack_frames(stack);
    for (size_t own = stack->address_count - shared.address_count; own; shared.depth--)
        own -= !frame++->is_inlined;
    return shared;
}

struct error *deep_stack_replace(struct deep_stack *stack, const struct address_space *space,
                                 struct span chain, struct shared_end shared,
                                 const struct frame *inner, size_t count)
{
    TRY_ALLOC(stack->chain = stack->chain ?: malloc(MAX_STACK_DEPTH * WORD));
    TRY_ALLOC(stack->frames = stack->frames ?: malloc(MAX_STACK_DEPTH * sizeof *stack->frames));
    stack->space = space;
    stack->number++;
    stack->entry_count = chain.size / WORD;
    memcpy(stack->chain + MAX_STACK_DEPTH - stack->entry_count, chain.bytes,
           (stack->entry_count - shared.entry_count) * WORD);
    stack->depth = shared.depth + count;
    stack->address_count = shared.address_count;
    struct frame *frames = deep_stack_frames(stack);
    for (size_t i = 0; i < count; i++) {
        frames[i] = inner[i];
        stack->address_count += !inner[i].is_inlined;
        // What an address of JIT code is called depends on the time.
        if (inner[i].binary && inner[i].binary->kind == BINARY_JIT)
            stack->space = NULL;
    }
    return NULL;
}

void deep_stack_free(struct deep_stack *stack)
{
    free(stack->chain);
    free(stack->frames);
}
