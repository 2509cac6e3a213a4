// The walk along a sample's call chain, which makes frames or gives addresses to the collector.
#include "engine/resolver/private.h"
#include "runtimes/runtimes.h"

// Where a walk along a call chain stands.
struct chain_walk {
    uint8_t mode;
    const struct address_space *space;
    bool is_return;
    bool only_collects; // It makes no frames.
    unsigned addresses_left;
    struct span *strays; // Where those at the end of this part go, or NULL if they become frames.
};

static ALWAYS_INLINE void collect_in(struct resolver *resolver,
                                     const struct likely_mapping *mapping, uint64_t address)
{
    uint64_t offset = address - mapping->bias;
    if (UNLIKELY(mapping->coverage ? !coverage_has(mapping->coverage, offset) : !!mapping->binary))
        name_collector_add(resolver->collector, mapping->binary, offset);
}

// Turns the last frame into one for each function that is inlined there, and itself.
static void expand_inline(struct resolver *resolver)
{
    struct frame real = resolver->frames[--resolver->depth];
    for (; real.source && real.source->inlined; real.source = real.source->caller) {
        if (resolver->depth + 1 >= MAX_STACK_DEPTH)
            continue;
        struct frame *inlined = &resolver->frames[resolver->depth++];
        *inlined = real;
        inlined->symbol = real.source->inlined;
        inlined->is_inlined = true;
    }
    resolver->frames[resolver->depth++] = real;
}

static void enter_context(const struct resolver *resolver, struct chain_walk *walk, uint64_t marker)
{
    static const struct {
        uint64_t marker;
        uint8_t mode;
    } contexts[] = {
        {PERF_CONTEXT_USER, PERF_RECORD_MISC_USER},
        {PERF_CONTEXT_KERNEL, PERF_RECORD_MISC_KERNEL},
        {PERF_CONTEXT_HV, PERF_RECORD_MISC_HYPERVISOR},
        {PERF_CONTEXT_GUEST_KERNEL, PERF_RECORD_MISC_GUEST_KERNEL},
        {PERF_CONTEXT_GUEST_USER, PERF_RECORD_MISC_GUEST_USER},
    };
    for (size_t i = 0; i < COUNT_OF(contexts); i++) {
        if (contexts[i].marker == marker) {
            walk->mode = contexts[i].mode;
            break;
        }
    }
    walk->space = space_of(resolver, walk->mode);
}

static ALWAYS_INLINE void add_frame(struct resolver *resolver, const struct likely_mapping *mapping,
                                    struct frame bare)
{
    struct frame *frame = &resolver->frames[resolver->depth++];
    *frame = bare;
    if (!mapping->binary)
        return;
    name_frame(resolver, mapping->binary, mapping->bias, frame);
    if (frame->source && resolver->options.expands_inline)
        expand_inline(resolver);
    resolver->mapped_depth = resolver->depth;
}

// How many of the first return addresses point at no code.
static ALWAYS_INLINE size_t count_unmapped(struct resolver *resolver,
                                           const struct address_space *space, struct span chain)
{
    uint64_t start = 0;
    uint64_t size = 0;
    size_t count = 0;
    for (; count < chain.size / WORD && !chain_is_marker(span_u64(chain, count)); count++) {
        uint64_t inside = span_u64(chain, count) - 1;
        if (LIKELY(inside - start < size) || inside == BEFORE_NULL)
            continue;
        const struct likely_mapping *gap = resolver_find_mapping(resolver, space, inside);
        if (gap->binary)
            break;
        start = gap->start;
        size = gap->size;
    }
    return count;
}

// Without frame pointers most of a chain is pointers to data, in long runs. It takes the run that
// begins at entry `at`, and returns its length.
static size_t add_unmapped(struct resolver *resolver, struct chain_walk *walk, struct span chain,
                           size_t at)
{
    size_t room = MINIMUM(walk->addresses_left, MAX_STACK_DEPTH - resolver->depth);
    struct span rest = {chain.bytes + at * WORD, MINIMUM(chain.size / WORD - at, room) * WORD};
    size_t count = count_unmapped(resolver, walk->space, rest);
    if (walk->strays && walk->mode == PERF_RECORD_MISC_USER && count == rest.size / WORD) {
        *walk->strays = rest;
        walk->addresses_left = 0;
        return count;
    }
    for (size_t i = 0; i < count; i++)
        resolver->frames[resolver->depth++] = (struct frame){span_u64(rest, i), span_u64(rest, i),
                                                             .mode = walk->mode, .is_return = true};
    walk->addresses_left -= count;
    return count;
}

static ALWAYS_INLINE void walk_chain(struct resolver *resolver, struct chain_walk *walk,
                                     struct span chain, bool only_collects)
{
    // The next frame is usually in the last one's.
    const struct likely_mapping *mapping = &no_mapping;
    bool is_return = walk->is_return;
    for (size_t i = 0; i < chain.size / WORD; i++) {
        uint64_t entry = span_u64(chain, i);
        if (chain_is_marker(entry)) {
            enter_context(resolver, walk, entry);
            i += entry == CONTEXT_USER_DEFERRED; // Its cookie is no address.
            mapping = &no_mapping;
            is_return = false;
            continue;
        }
        uint64_t inside = entry - is_return;
        if (inside - mapping->start >= mapping->size)
            mapping = resolver_find_mapping(resolver, walk->space, inside);
        if (only_collects) {
            collect_in(resolver, mapping, inside);
        } else if (UNLIKELY(!walk->addresses_left || resolver->depth >= MAX_STACK_DEPTH)) {
            return;
        } else if (!mapping->binary && is_return) {
            i += add_unmapped(resolver, walk, chain, i) - 1;
        } else {
            walk->addresses_left--;
            add_frame(resolver, mapping,
                      (struct frame){entry, entry, .mode = walk->mode, .is_return = is_return});
        }
        is_return = true;
    }
    walk->is_return = is_return;
}

// So that the misses of the cache overlap. It is no use for strays, which an unwinder leaves out.
static void expect_inner_frames(const struct resolver *resolver, struct span chain)
{
    for (size_t i = 0; i < MINIMUM(chain.size / WORD, LEAST_DEEP_CHAIN); i++)
        resolver_expect(resolver, span_u64(chain, i));
}

// Each kind of walk gets a loop of its own.
static void add_chain(struct resolver *resolver, struct chain_walk *walk, struct span chain)
{
    if (walk->only_collects)
        walk_chain(resolver, walk, chain, true);
    else
        walk_chain(resolver, walk, chain, false);
}

// Whether so many more addresses and frames would stay within the limits.
static bool has_room_for(const struct resolver *resolver, const struct chain_walk *walk,
                         struct shared_end more)
{
    return walk->addresses_left > more.address_count &&
           resolver->depth + more.depth < MAX_STACK_DEPTH - 1;
}

// Only such a stack is worth keeping. One that has gone astray is mostly strays, which cost little.
static bool ends_in_user_code(const struct resolver *resolver)
{
    return resolver->depth && resolver->mapped_depth == resolver->depth &&
           resolver->frames[resolver->depth - 1].mode == PERF_RECORD_MISC_USER;
}

// As add_chain() for the last part of a stack, which it may move to `resolver->deep`.
static struct error *add_deep_chain(struct resolver *resolver, struct chain_walk *walk,
                                    struct span chain, struct resolved_sample *resolved)
{
    struct deep_stack *deep = &resolver->deep;
    struct shared_end shared = deep_stack_match(deep, resolver->thread->user, chain);
    struct span inner = {chain.bytes, chain.size - shared.entry_count * WORD};
    struct span *strays = shared.depth ? MOVE(walk->strays) : walk->strays;
    add_chain(resolver, walk, inner);
    bool fits = shared.depth ? walk->mode == PERF_RECORD_MISC_USER : ends_in_user_code(resolver);
    if (!fits || !has_room_for(resolver, walk, shared)) {
        walk->strays = strays;
        add_chain(resolver, walk, (struct span){inner.bytes + inner.size, chain.size - inner.size});
        return NULL;
    }
    TRY(deep_stack_replace(deep, resolver->thread->user, chain, shared, resolver->frames,
                           resolver->depth));
    resolver->depth = resolver->mapped_depth = deep->depth;
    resolved->stack = deep_stack_frames(deep);
    resolved->shared_depth = shared.depth;
    resolved->deep_number = deep->number;
    return NULL;
}

static struct span before_user_frames(struct span chain)
{
    size_t count = 0;
    while (count < chain.size / WORD && span_u64(chain, count) != (uint64_t)PERF_CONTEXT_USER)
        count++;
    return (struct span){chain.bytes, count * WORD};
}

// The CPU has recorded the calls that are still open, so of the kernel's walk through the user's
// frames only the first address counts. That of a call lies in the caller, unlike a return address.
static void add_lbr_stack(struct resolver *resolver, struct chain_walk *walk,
                          const struct sample *sample)
{
    size_t user_at = before_user_frames(sample->chain).size;
    add_chain(resolver, walk,
              (struct span){sample->chain.bytes, MINIMUM(user_at + 2 * WORD, sample->chain.size)});
    for (size_t i = 0; user_at < sample->chain.size && i < sample_branch_count(sample); i++) {
        uint64_t call = sample_branch(sample, i).from;
        walk->is_return = false;
        add_chain(resolver, walk, (struct span){(const uint8_t *)&call, WORD});
    }
}

// Gives no entries if the chain as recorded is the better one.
static struct error *unwind(struct resolver *resolver, struct resolved_sample *resolved,
                            struct span *ret)
{
    const struct sample *sample = &resolved->sample;
    if (!resolver->unwinder) {
        TRY_ALLOC(resolver->unwound = malloc(MAX_STACK_DEPTH * WORD));
        TRY_ALLOC(resolver->stack_pointers = malloc(MAX_STACK_DEPTH * WORD));
        TRY(unwinder_create(resolver->options.architecture, &resolver->unwinder));
    }
    const struct address_space *space = resolver->thread->user;
    size_t user_at = before_user_frames(sample->chain).size;
    size_t count = 0;
    if (event_samples(sample->event, PERF_SAMPLE_STACK_USER) &&
        (user_at == sample->chain.size || sample->user_stack.size)) {
        count = unwind_sample(resolver->unwinder, sample, space, resolver->unwound,
                              resolver->stack_pointers, MAX_STACK_DEPTH);
        resolved->unwound =
            (struct unwound_stack){resolver->unwound, resolver->stack_pointers, count};
    } else if (user_at < sample->chain.size && !event_has_lbr_stacks(sample->event)) {
        struct span user_frames = {sample->chain.bytes + user_at, sample->chain.size - user_at};
        count = unwind_add_missing_caller(resolver->unwinder, sample, user_frames, space,
                                          resolver->unwound, MAX_STACK_DEPTH);
    }
    *ret = (struct span){(const uint8_t *)resolver->unwound, count * WORD};
    return NULL;
}

// A recorder puts the state that it took from a runtime after the sample's fields.
static struct error *add_runtime_frames(struct resolver *resolver, struct resolved_sample *resolved,
                                        struct span *unwound)
{
    if (!runtimes_follow(resolver->options.runtimes, resolved->sample.pid))
        return NULL;
    if (!resolver->rewritten)
        TRY_ALLOC(resolver->rewritten = malloc(2 * (MAX_STACK_DEPTH * WORD)));
    struct cursor state = cursor_over(resolved->record->bytes, false);
    cursor_skip(&state, sample_size_used(resolved->record));
    struct runtime_sample sample = {
        .sample = &resolved->sample,
        .space = resolver->thread->user,
        .native = resolved->unwound,
        .state = cursor_rest(&state),
        .unwinder = resolver->unwinder,
        .worker = resolver->options.worker,
    };
    struct chain_output room = {resolver->rewritten, resolver->rewritten + MAX_STACK_DEPTH, 0,
                                MAX_STACK_DEPTH};
    struct unwound_stack stack;
    TRY(runtimes_walk(resolver->options.runtimes, &sample, room, &stack));
    if (stack.count) {
        resolved->unwound = stack;
        *unwound = (struct span){(const uint8_t *)stack.chain, stack.count * WORD};
    }
    return NULL;
}

static ALWAYS_INLINE struct error *walk_stack(struct resolver *resolver,
                                              struct resolved_sample *resolved, bool only_collects)
{
    const struct sample *sample = &resolved->sample;
    struct span unwound = {0};
    resolved->unwound.count = 0;
    if (sample->user_registers.abi && resolver->options.architecture)
        TRY(unwind(resolver, resolved, &unwound));
    if (resolver->options.runtimes && resolved->unwound.count)
        TRY(add_runtime_frames(resolver, resolved, &unwound));

    struct chain_walk walk = {.mode = sample_mode(sample),
                              .space = space_of(resolver, sample_mode(sample)),
                              .only_collects = only_collects,
                              .addresses_left = resolver->options.max_stack};
    struct span last_part = unwound.size ? unwound : sample->chain;
    resolved->stack_end = chain_end(span_u64(last_part, last_part.size / WORD - 1));
    if (resolved->stack_end)
        expect_inner_frames(resolver, last_part);
    if (unwound.size)
        add_chain(resolver, &walk, before_user_frames(sample->chain));
    if (!unwound.size && event_has_lbr_stacks(sample->event)) {
        add_lbr_stack(resolver, &walk, sample);
    } else {
        walk.strays = resolver->options.keeps_strays_apart ? &resolved->strays : NULL;
        if (!only_collects && resolver->options.shares_frames &&
            last_part.size >= LEAST_DEEP_CHAIN * WORD && last_part.size <= MAX_STACK_DEPTH * WORD)
            TRY(add_deep_chain(resolver, &walk, last_part, resolved));
        else
            add_chain(resolver, &walk, last_part);
    }
    return NULL;
}

struct error *resolver_find_stack(struct resolver *resolver, struct resolved_sample *resolved)
{
    resolver->depth = resolved->strays.size = resolved->deep_number = 0;
    resolved->stack = resolver->frames;
    if (resolved->activity != THREAD_RUNNING)
        resolver->frames[resolver->depth++] = resolved->place;
    resolver->mapped_depth = resolver->depth;
    TRY(walk_stack(resolver, resolved, false));
    if (!resolver->depth) {
        resolver->frames[resolver->depth++] = resolved->place;
        if (resolver->options.expands_inline)
            expand_inline(resolver);
        resolver->mapped_depth = resolver->depth;
    }
    resolved->depth = resolver->depth;
    return NULL;
}

struct error *resolve_stack(struct resolved_sample *copy)
{
    resolver_find_place(copy->resolver, copy);
    return resolver_find_stack(copy->resolver, copy);
}

// Returns whether anything is mapped there.
static ALWAYS_INLINE bool collect_address(struct resolver *resolver,
                                          const struct address_space *space, uint64_t address)
{
    const struct likely_mapping *mapping = resolver_find_mapping(resolver, space, address);
    collect_in(resolver, mapping, address);
    return mapping->binary;
}

// A branch does not say in which space its ends lie.
static void collect_branch_end(struct resolver *resolver, uint64_t address)
{
    if (!collect_address(resolver, resolver->thread->user, address))
        collect_address(resolver, resolver->thread->kernel, address);
}

struct error *resolver_collect_names(struct resolver *resolver, struct resolved_sample *resolved)
{
    const struct sample *sample = &resolved->sample;
    collect_address(resolver, space_of(resolver, sample_mode(sample)), sample->ip);
    for (size_t i = 0; i < sample_branch_count(sample); i++) {
        collect_branch_end(resolver, sample_branch(sample, i).from);
        collect_branch_end(resolver, sample_branch(sample, i).to);
    }
    return walk_stack(resolver, resolved, true);
}
