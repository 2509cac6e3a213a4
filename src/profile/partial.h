// A partial profile: what one worker has seen. Its indexes are its own until the merge.
#pragma once

#include "base/map.h"
#include "profile/profile.h"

// A frame, less what the request does not keep apart.
struct partial_frame {
    struct binary *binary;
    const struct symbol *symbol;
    const struct source_place *source;
    uint64_t offset;
    uint8_t mode;
    bool is_inlined;
};

struct partial_key {
    uint32_t event, thread, stack, place, detail;
    uint8_t activity, stack_end, magnitude;
    uint64_t time_slot; // Counted from time 0.
};

struct partial_sums {
    uint64_t samples, weight;
};

static ALWAYS_INLINE uint64_t pack_halves(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

#define HASH_PARTIAL_FRAME(f)                                                                      \
    hash_pair((uintptr_t)(f).binary ^ (uintptr_t)(f).symbol << 12,                                 \
              (f).offset + (uintptr_t)(f).source)
#define EQUAL_PARTIAL_FRAMES(a, b)                                                                 \
    ((a).symbol == (b).symbol && (a).offset == (b).offset && (a).binary == (b).binary &&           \
     (a).source == (b).source && (a).mode == (b).mode && (a).is_inlined == (b).is_inlined)
DEFINE_MAP(partial_frames, struct partial_frame, uint32_t, HASH_PARTIAL_FRAME, EQUAL_PARTIAL_FRAMES)

#define HASH_PARTIAL_THREAD(t)                                                                     \
    hash_pair((uintptr_t)(t).comm + (t).cpu, pack_halves((uint32_t)(t).pid, (uint32_t)(t).tid))
#define EQUAL_PARTIAL_THREADS(a, b)                                                                \
    ((a).comm == (b).comm && (a).pid == (b).pid && (a).tid == (b).tid && (a).cpu == (b).cpu)
DEFINE_MAP(partial_threads, struct profile_thread, uint32_t, HASH_PARTIAL_THREAD,
           EQUAL_PARTIAL_THREADS)

#define HASH_PARTIAL_DETAIL(d)                                                                     \
    hash_pair(hash_pair((d).flags, (d).latency), pack_halves((d).from, (d).to))
#define EQUAL_PARTIAL_DETAILS(a, b)                                                                \
    ((a).from == (b).from && (a).to == (b).to && (a).flags == (b).flags &&                         \
     (a).latency == (b).latency)
DEFINE_MAP(partial_details, struct profile_detail, uint32_t, HASH_PARTIAL_DETAIL,
           EQUAL_PARTIAL_DETAILS)

#define HASH_PARTIAL_KEY(k)                                                                        \
    hash_pair(pack_halves((k).stack, (k).place) + ((k).time_slot * 0x9e3779b97f4a7c15),            \
              pack_halves((k).detail, (k).thread) + ((uint64_t)(k).event << 20))
#define EQUAL_PARTIAL_KEYS(a, b)                                                                   \
    ((a).stack == (b).stack && (a).place == (b).place && (a).thread == (b).thread &&               \
     (a).event == (b).event && (a).detail == (b).detail && (a).time_slot == (b).time_slot &&       \
     (a).activity == (b).activity && (a).stack_end == (b).stack_end &&                             \
     (a).magnitude == (b).magnitude)
DEFINE_MAP(partial_entries, struct partial_key, struct partial_sums, HASH_PARTIAL_KEY,
           EQUAL_PARTIAL_KEYS)

// From the caller's node and the frame, packed.
DEFINE_MAP(partial_nodes, uint64_t, uint32_t, hash_u64, EQUAL_VALUES)

struct partial_step {
    struct partial_frame frame;
    uint32_t node;
};

// Set `request` and `recording`, and zero the rest.
struct partial {
    const struct profile_request *request;
    size_t recording; // In the list.

    // Each value is an index, given out in order.
    struct partial_frames frames;
    struct partial_threads threads;
    struct partial_details details;
    struct partial_nodes node_index;
    VECTOR(struct profile_node) nodes;
    // Without `stacks` in the request, each key's stack is PROFILE_NONE.
    struct partial_entries entries;
    uint64_t first_time;
    VECTOR(uint64_t) last_times; // By thread.

    // Neighbouring samples mostly share their thread and their outer frames.
    struct profile_thread last_thread;
    uint32_t last_thread_index;
    VECTOR(struct partial_step) last_stack; // Outermost first.
} __attribute__((aligned(CACHE_LINE)));

MUST_USE struct error *partial_add(struct partial *partial, const struct resolved_sample *sample);
void partial_free(struct partial *partial);

struct partial_list {
    struct partial *items;
    size_t count;
};

// Fills an empty profile, and empties the partials on the way.
MUST_USE struct error *partials_merge(struct partial_list partials,
                                      struct recording_list recordings, struct profile *profile);
