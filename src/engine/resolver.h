// One worker's way from addresses to frames.
#pragma once

#include "engine/engine.h"
#include "engine/symbol_cache.h"
#include "timeline/timeline.h"
#include "unwind/unwinder.h"

struct resolver_options {
    bool expands_inline, finds_lines;
    unsigned max_stack;
    struct unwind_tables *unwind_tables; // May be NULL.
};

struct resolver {
    struct resolver_options options;
    // Of the sample at hand.
    const struct thread_state *thread;
    uint64_t time;

    struct symbol_cache names;
    struct frame *frames; // MAX_STACK_DEPTH of them.
    size_t depth;
    struct unwinder *unwinder;
    uint64_t *unwound;
};

// All zeros may be freed too.
MUST_USE struct error *resolver_init(struct resolver *resolver, struct resolver_options options);
void resolver_free(struct resolver *resolver);

// Sets `place`.
void resolver_find_place(struct resolver *resolver, struct resolved_sample *sample);
// Sets `stack`, `depth`, `has_chain` and `stack_end`. A wait's place goes on top of its chain.
MUST_USE struct error *resolver_find_stack(struct resolver *resolver,
                                           struct resolved_sample *sample);
