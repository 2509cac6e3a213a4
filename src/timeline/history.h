// What each of many ids had at each time: a thread its name, a process its mappings.
// Times never go back. All zeros is an empty table. Not thread-safe.
#pragma once

#include "base/containers/map.h"
#include "base/containers/vector.h"
#include "timeline/address_space.h"

// Ids that no process has.
#define KERNEL_ID (INT64_C(1) << 32)
#define GUEST_KERNEL_ID (INT64_C(2) << 32)

// It holds until the next one. A table uses just one of the two values.
struct version {
    uint64_t from;
    const char *name;
    struct address_space *space;
};

struct history {
    VECTOR(struct version) versions;
    size_t first; // Those before it are retired.
};

struct succession {
    uint64_t time;
    int64_t id;
};

DEFINE_MAP(histories, int64_t, struct history, hash_u64, EQUAL_VALUES)

struct history_table {
    struct histories histories;
    VECTOR(struct succession) successions; // When each old version ceased to hold.
    size_t first_succession;
    struct spare_nodes spares;
};

// Consumes the version's reference to its address space, even when it fails.
MUST_USE struct error *history_set(struct history_table *table, int64_t id, struct version version);
// Its values are NULL if the id had none. Narrows [*from, *until) to where the answer holds.
struct version history_at(const struct history_table *table, int64_t id, uint64_t time,
                          uint64_t *from, uint64_t *until);
struct version history_latest(const struct history_table *table, int64_t id);
// Frees what held only before `time`.
void history_retire(struct history_table *table, uint64_t time);
void history_table_free(struct history_table *table);
