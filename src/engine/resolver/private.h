// What the files of this folder share.
#pragma once

#include "engine/resolver/resolver.h"

// The byte before a return address of 0, the commonest stray. No mapping holds it, and nor does a
// gap, since those end before it.
#define BEFORE_NULL UINT64_MAX

// It holds no address.
static const struct likely_mapping no_mapping;

static inline const struct address_space *space_of(const struct resolver *resolver, uint8_t mode)
{
    return mode == PERF_RECORD_MISC_USER           ? resolver->thread->user
           : mode == PERF_RECORD_MISC_KERNEL       ? resolver->thread->kernel
           : mode == PERF_RECORD_MISC_GUEST_KERNEL ? resolver->thread->guest_kernel
                                                   : NULL;
}

static ALWAYS_INLINE void name_frame(struct resolver *resolver, struct binary *binary,
                                     uint64_t bias, struct frame *frame)
{
    frame->binary = binary;
    frame->offset = frame->address - bias;
    if (UNLIKELY(resolver->skips_kernel_names) && frame->mode == PERF_RECORD_MISC_KERNEL)
        return;
    uint64_t offset = frame->offset - frame->is_return;
    struct symbol_cache *names = &resolver->names;
    if (symbol_cache_is_enough(names, binary)) {
        frame->symbol = symbol_cache_find(names, binary, offset, resolver->time);
        return;
    }
    const struct known_source *known = symbol_cache_source(names, binary, offset, resolver->time);
    frame->symbol = known->symbol;
    frame->source = known->source;
}
