// Call chains: addresses, innermost first, between context markers.
//
// The address after a marker is exact; the others are return addresses. An unwinder repeats
// PERF_CONTEXT_USER before a frame that a signal interrupted, and closes the chain with one more
// marker that says how it ended. perf shows such chains like any other.
#pragma once

#include "perfdata/format.h"

enum stack_end {
    STACK_END_UNKNOWN,  // The kernel walked it, or there is none.
    STACK_END_COMPLETE, // It reaches the thread's start.
    STACK_END_CUT,      // The stack copy or the depth limit ended first.
    STACK_END_BROKEN,   // No rule led on from the last frame.
};

#define CHAIN_END_COMPLETE ((uint64_t)PERF_CONTEXT_USER)
#define CHAIN_END_CUT ((uint64_t)PERF_CONTEXT_HV)
#define CHAIN_END_BROKEN ((uint64_t)PERF_CONTEXT_KERNEL)

static inline bool chain_is_marker(uint64_t entry)
{
    return entry >= (uint64_t)PERF_CONTEXT_MAX;
}

// From the last entry of a chain.
static inline enum stack_end chain_end(uint64_t last_entry)
{
    return last_entry == CHAIN_END_COMPLETE ? STACK_END_COMPLETE
           : last_entry == CHAIN_END_CUT    ? STACK_END_CUT
           : last_entry == CHAIN_END_BROKEN ? STACK_END_BROKEN
                                            : STACK_END_UNKNOWN;
}
