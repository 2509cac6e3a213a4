// Sets of CPUs. All zeros is the empty set.
#pragma once

#include "base/error.h"

#define MAX_CPUS 8192

struct cpu_set {
    uint64_t words[MAX_CPUS / 64];
};

// Adds a list such as "0-3,8". False if it is malformed.
MUST_USE bool cpu_set_parse(struct cpu_set *set, const char *list);
MUST_USE struct error *cpu_set_online(struct cpu_set *ret);
unsigned cpu_set_count(const struct cpu_set *set);
// The lowest member from `cpu` up, or MAX_CPUS.
unsigned cpu_set_next(const struct cpu_set *set, unsigned cpu);

static inline bool cpu_set_has(const struct cpu_set *set, unsigned cpu)
{
    return set->words[cpu / 64] >> (cpu % 64) & 1;
}

static inline void cpu_set_add(struct cpu_set *set, unsigned cpu)
{
    set->words[cpu / 64] |= UINT64_C(1) << (cpu % 64);
}

static inline void cpu_set_remove(struct cpu_set *set, unsigned cpu)
{
    set->words[cpu / 64] &= ~(UINT64_C(1) << (cpu % 64));
}

#define FOR_EACH_CPU(cpu, set)                                                                     \
    for (unsigned cpu = cpu_set_next(set, 0); (cpu) < MAX_CPUS; (cpu) = cpu_set_next(set, cpu + 1))
