// One worker's way from addresses to frames.
#pragma once

#include "engine/engine.h"
#include "engine/resolver/deep_stack.h"
#include "engine/resolver/symbol_cache.h"
#include "symbols/stored/name_collector.h"
#include "timeline/timeline.h"
#include "unwind/unwinder.h"

#define LIKELY_MAPPINGS 512
#define LIKELY_GAPS 64

// A mapping, or a gap between two.
struct likely_mapping {
    uint64_t start, size;
    const struct address_space *space;
    uint64_t batch; // All that it points to may be gone in a later one.
    uint64_t bias;
    struct binary *binary;           // NULL in a gap.
    const struct coverage *coverage; // The collector's, or NULL.
    bool is_jit;
};

struct resolver_options {
    bool expands_inline, finds_lines, collects_names;
    bool keeps_strays_apart;
    bool shares_frames; // Nobody changes `frames`, and a stack need not lie there.
    unsigned max_stack;
    const struct architecture *architecture; // May be NULL.
    const struct runtimes *runtimes;         // Likewise.
    unsigned worker;
};

struct resolver {
    struct resolver_options options;
    // Of the sample at hand.
    const struct thread_state *thread;
    uint64_t time;
    bool skips_kernel_names;

    struct symbol_cache names;
    struct name_collector *collector; // Of the batch at hand, or NULL.
    uint64_t batch;                   // How many have begun.
    // Where addresses were last found. A search of the tree stalls at every level.
    struct likely_mapping likely[LIKELY_MAPPINGS];
    // Where nothing was. Without frame pointers, most of a chain is pointers to data.
    struct likely_mapping gaps[LIKELY_GAPS];
    struct frame *frames;       // MAX_STACK_DEPTH of them.
    size_t depth, mapped_depth; // No frame past the second is of code.
    struct deep_stack deep;
    struct unwinder *unwinder;
    uint64_t *unwound, *stack_pointers; // MAX_STACK_DEPTH of each.
    uint64_t *rewritten;                // Both again, for runtimes.
};

// All zeros may be freed too.
MUST_USE struct error *resolver_init(struct resolver *resolver, struct resolver_options options);
void resolver_free(struct resolver *resolver);
// Call it before each batch. `collector` may be NULL.
void resolver_refresh(struct resolver *resolver, struct name_collector *collector);

// Neighbours get neighbouring slots, so the parts of a large binary do not displace each other.
static ALWAYS_INLINE size_t likely_slot(uint64_t address)
{
    return (address / (256 * KIB) + (address >> 32)) % LIKELY_MAPPINGS;
}

static ALWAYS_INLINE bool likely_holds(const struct resolver *resolver,
                                       const struct likely_mapping *likely, uint64_t address)
{
    return address - likely->start < likely->size && likely->batch == resolver->batch;
}

const struct likely_mapping *resolver_seek_mapping(struct resolver *resolver,
                                                   const struct address_space *space,
                                                   uint64_t address);

// The mapping or the gap that holds the address. It is valid until the next call.
static ALWAYS_INLINE const struct likely_mapping *
resolver_find_mapping(struct resolver *resolver, const struct address_space *space,
                      uint64_t address)
{
    const struct likely_mapping *likely = &resolver->likely[likely_slot(address)];
    if (LIKELY(likely_holds(resolver, likely, address) && likely->space == space))
        return likely;
    return resolver_seek_mapping(resolver, space, address);
}

// Announces the place of a sample that will come soon.
static ALWAYS_INLINE void resolver_expect(const struct resolver *resolver, uint64_t address)
{
    const struct likely_mapping *likely = &resolver->likely[likely_slot(address)];
    if (!resolver->collector)
        symbol_cache_prefetch(&resolver->names, likely->binary, address - likely->bias);
    else if (likely_holds(resolver, likely, address) && likely->coverage)
        coverage_prefetch(likely->coverage, address - likely->bias);
}

// The binary and the offset of the sampled address, without its names.
struct frame resolver_locate_place(struct resolver *resolver, const struct sample *sample);
// Sets `place`.
void resolver_find_place(struct resolver *resolver, struct resolved_sample *sample);
// For a place whose run-time address is not known. `binary` may be NULL.
void resolver_name_place(struct resolver *resolver, struct binary *binary, uint64_t offset,
                         uint8_t mode, struct frame *ret);
// Sets `stack`, `depth`, `strays` and `stack_end`. A wait's place goes on top of its chain.
MUST_USE struct error *resolver_find_stack(struct resolver *resolver,
                                           struct resolved_sample *sample);
// Completes the place and the stack that were found with `skips_kernel_names`. It adds no inline
// frames.
void resolver_add_kernel_names(struct resolver *resolver, struct resolved_sample *sample);
// Sets `unwound` and `stack_end`, and gives the collector each address that a reader will look up.
MUST_USE struct error *resolver_collect_names(struct resolver *resolver,
                                              struct resolved_sample *sample);
