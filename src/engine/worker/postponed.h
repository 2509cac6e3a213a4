// Samples that a worker of a fold has put aside until the kernel's names are loaded. All but those
// names is already resolved. See engine/kernel_loader.h.
#pragma once

#include "engine/engine.h"

struct postponed_sample {
    uint8_t fixed_fields[offsetof(struct sample, chain)];
    uint64_t data_source, weight, time_on_cpu;
    const char *comm;
    uint32_t depth, strays_size;
    uint8_t stack_end, likely_end;
};

// All zeros is empty.
struct postponed {
    VECTOR(struct postponed_sample) samples;
    VECTOR(struct frame) frames; // Of each sample, its place and then its stack.
    struct buffer strays;
    size_t samples_taken, frames_taken, strays_taken;
};

// False if there is no room, or if the event's samples hold more than is kept of them.
bool postponed_accepts(const struct postponed *postponed, const struct event *event);
MUST_USE struct error *postponed_add(struct postponed *postponed,
                                     const struct resolved_sample *sample);
// Gives them back in order, with no record and no resolver. False after the last.
bool postponed_take(struct postponed *postponed, struct resolved_sample *ret);
void postponed_free(struct postponed *postponed);
