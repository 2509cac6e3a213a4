// Mappings and places. Stacks are in stacks.c.
#include "engine/resolver/private.h"

struct error *resolver_init(struct resolver *resolver, struct resolver_options options)
{
    *resolver = (struct resolver){.options = options};
    enum source_detail detail = options.finds_lines      ? SOURCE_LINES
                                : options.expands_inline ? SOURCE_INLINED
                                                         : SOURCE_NONE;
    resolver->names = (struct symbol_cache){options.collects_names, detail};
    TRY(symbol_cache_init(&resolver->names));
    TRY_ALLOC(resolver->frames = malloc(MAX_STACK_DEPTH * sizeof *resolver->frames));
    return NULL;
}

void resolver_free(struct resolver *resolver)
{
    symbol_cache_free(&resolver->names);
    free(resolver->frames);
    deep_stack_free(&resolver->deep);
    free(resolver->unwound);
    free(resolver->stack_pointers);
    free(resolver->rewritten);
    if (resolver->unwinder)
        unwinder_destroy(resolver->unwinder);
}

void resolver_refresh(struct resolver *resolver, struct name_collector *collector)
{
    resolver->batch++;
    resolver->deep.space = NULL;
    resolver->collector = collector;
}

// A stray is a pointer to data, which lies in a few places, a small number, or any bits at all.
// Those of the last kind lie in one gap, and so as a rule do numbers of one magnitude.
static ALWAYS_INLINE struct likely_mapping *
likely_gap(struct resolver *resolver, const struct address_space *space, uint64_t address)
{
    uint64_t place = address >> 48   ? UINT64_MAX
                     : address >> 32 ? address >> 32
                                     : (uint64_t)__builtin_clzll(address | 1);
    return &resolver->gaps[hash_pair((uintptr_t)space, place) % LIKELY_GAPS];
}

const struct likely_mapping *resolver_seek_mapping(struct resolver *resolver,
                                                   const struct address_space *space,
                                                   uint64_t address)
{
    if (address == BEFORE_NULL)
        return &no_mapping;
    struct likely_mapping *likely = likely_gap(resolver, space, address);
    if (likely_holds(resolver, likely, address) && likely->space == space)
        return likely;
    struct mapping found = address_space_around(space, address);
    if (found.binary)
        likely = &resolver->likely[likely_slot(address)];
    *likely = (struct likely_mapping){found.start,
                                      found.end - found.start,
                                      space,
                                      resolver->batch,
                                      found.bias,
                                      found.binary,
                                      .is_jit = found.binary && found.binary->kind == BINARY_JIT};
    struct offset_range offsets = {found.start - found.bias, found.end - found.bias};
    if (found.binary && resolver->collector)
        likely->coverage = name_collector_coverage(resolver->collector, found.binary, offsets);
    return likely;
}

static ALWAYS_INLINE void find_frame(struct resolver *resolver, uint8_t mode, uint64_t address,
                                     struct frame *ret)
{
    *ret = (struct frame){.address = address, .offset = address, .mode = mode};
    const struct likely_mapping *mapping =
        resolver_find_mapping(resolver, space_of(resolver, mode), address);
    if (mapping->binary)
        name_frame(resolver, mapping->binary, mapping->bias, ret);
}

struct frame resolver_locate_place(struct resolver *resolver, const struct sample *sample)
{
    uint8_t mode = sample_mode(sample);
    const struct likely_mapping *mapping =
        resolver_find_mapping(resolver, space_of(resolver, mode), sample->ip);
    return (struct frame){sample->ip, sample->ip - mapping->bias, mapping->binary, .mode = mode};
}

void resolver_find_place(struct resolver *resolver, struct resolved_sample *sample)
{
    find_frame(resolver, sample_mode(&sample->sample), sample->sample.ip, &sample->place);
}

void resolver_name_place(struct resolver *resolver, struct binary *binary, uint64_t offset,
                         uint8_t mode, struct frame *ret)
{
    *ret = (struct frame){.address = offset, .offset = offset, .mode = mode};
    if (binary)
        name_frame(resolver, binary, 0, ret);
}

struct frame resolve_address(const struct resolved_sample *sample, uint64_t address)
{
    struct frame frame;
    bool is_guest = sample_mode(&sample->sample) >= PERF_RECORD_MISC_GUEST_KERNEL;
    find_frame(sample->resolver, is_guest ? PERF_RECORD_MISC_GUEST_USER : PERF_RECORD_MISC_USER,
               address, &frame);
    if (frame.binary)
        return frame;
    struct frame in_kernel;
    find_frame(sample->resolver, is_guest ? PERF_RECORD_MISC_GUEST_KERNEL : PERF_RECORD_MISC_KERNEL,
               address, &in_kernel);
    return in_kernel.binary ? in_kernel : frame;
}

static void add_kernel_name(struct resolver *resolver, struct frame *frame)
{
    if (frame->binary && frame->mode == PERF_RECORD_MISC_KERNEL)
        name_frame(resolver, frame->binary, frame->address - frame->offset, frame);
}

void resolver_add_kernel_names(struct resolver *resolver, struct resolved_sample *sample)
{
    resolver->time = sample->sample.time;
    add_kernel_name(resolver, &sample->place);
    for (size_t i = 0; i < sample->depth; i++) {
        resolver->frames[i] = sample->stack[i];
        add_kernel_name(resolver, &resolver->frames[i]);
    }
    sample->stack = resolver->frames;
}
