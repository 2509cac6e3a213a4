// What one worker has seen. Its indexes are its own until the tallies are merged.
#pragma once

#include "base/map.h"
#include "profile/profile.h"

// A frame, less what the request does not keep apart.
struct tally_frame {
    struct binary *binary;
    const struct symbol *symbol;
    const struct source_place *source;
    uint64_t offset;
    uint8_t mode;
    bool is_inlined;
};

struct tally_key {
    uint32_t event, thread, stack, place, detail;
    uint8_t activity, stack_end;
    uint64_t time_slot; // Counted from time 0.
};

struct tally_sums {
    uint64_t samples, weight;
};

static ALWAYS_INLINE uint64_t pack_halves(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

#define HASH_TALLY_FRAME(f)                                                                        \
    hash_pair((uintptr_t)(f).binary ^ (uintptr_t)(f).symbol << 12,                                 \
              (f).offset + (uintptr_t)(f).source)
#define EQUAL_TALLY_FRAMES(a, b)                                                                   \
    ((a).symbol == (b).symbol && (a).offset == (b).offset && (a).binary == (b).binary &&           \
     (a).source == (b).source && (a).mode == (b).mode && (a).is_inlined == (b).is_inlined)
DEFINE_MAP(tally_frames, struct tally_frame, uint32_t, HASH_TALLY_FRAME, EQUAL_TALLY_FRAMES)

#define HASH_TALLY_THREAD(t)                                                                       \
    hash_pair((uintptr_t)(t).comm + (t).cpu, pack_halves((uint32_t)(t).pid, (uint32_t)(t).tid))
#define EQUAL_TALLY_THREADS(a, b)                                                                  \
    ((a).comm == (b).comm && (a).pid == (b).pid && (a).tid == (b).tid && (a).cpu == (b).cpu)
DEFINE_MAP(tally_threads, struct profile_thread, uint32_t, HASH_TALLY_THREAD, EQUAL_TALLY_THREADS)

#define HASH_TALLY_DETAIL(d)                                                                       \
    hash_pair(hash_pair((d).flags, (d).latency), pack_halves((d).from, (d).to))
#define EQUAL_TALLY_DETAILS(a, b)                                                                  \
    ((a).from == (b).from && (a).to == (b).to && (a).flags == (b).flags &&                         \
     (a).latency == (b).latency)
DEFINE_MAP(tally_details, struct profile_detail, uint32_t, HASH_TALLY_DETAIL, EQUAL_TALLY_DETAILS)

#define HASH_TALLY_KEY(k)                                                                          \
    hash_pair(pack_halves((k).stack, (k).place) + ((k).time_slot * 0x9e3779b97f4a7c15),            \
              pack_halves((k).detail, (k).thread) + ((uint64_t)(k).event << 20))
#define EQUAL_TALLY_KEYS(a, b)                                                                     \
    ((a).stack == (b).stack && (a).place == (b).place && (a).thread == (b).thread &&               \
     (a).event == (b).event && (a).detail == (b).detail && (a).time_slot == (b).time_slot &&       \
     (a).activity == (b).activity && (a).stack_end == (b).stack_end)
DEFINE_MAP(tally_entries, struct tally_key, struct tally_sums, HASH_TALLY_KEY, EQUAL_TALLY_KEYS)

// From the caller's node and the frame, packed.
DEFINE_MAP(tally_nodes, uint64_t, uint32_t, hash_u64, EQUAL_VALUES)

struct tally_step {
    struct tally_frame frame;
    uint32_t node;
};

// Set `request` and `recording`, and zero the rest.
struct tally {
    const struct profile_request *request;
    size_t recording; // In the list.

    // Each value is an index, given out in order.
    struct tally_frames frames;
    struct tally_threads threads;
    struct tally_details details;
    struct tally_nodes node_index;
    VECTOR(struct profile_node) nodes;
    // Without `stacks` in the request, each key's stack is PROFILE_NONE.
    struct tally_entries entries;
    uint64_t first_time, last_time;

    // Neighbouring samples mostly share their thread and their outer frames.
    struct profile_thread last_thread;
    uint32_t last_thread_index;
    VECTOR(struct tally_step) last_stack; // Outermost first.
} __attribute__((aligned(CACHE_LINE)));

MUST_USE struct error *tally_add(struct tally *tally, const struct resolved_sample *sample);
void tally_free(struct tally *tally);

struct tally_list {
    struct tally *items;
    size_t count;
};

// Fills an empty profile, and empties the tallies on the way.
MUST_USE struct error *tallies_merge(struct tally_list tallies, struct recording_list recordings,
                                     struct profile *profile);
