// A partial profile: what one worker has seen. Its indexes are its own until the merge.
//
// A sample is interned in three steps: each of its frames gets an index; each frame and its
// caller's node give a node, from the outside in; and the last node, the thread and the event give
// an entry, which takes the weight. Every table only grows, and a node always follows its caller.
// Frames and threads are told apart by pointers, so a table may hold two items that read alike: the
// merge joins those.
//
// The time goes into cache misses, and three things keep them down. Samples are left pending until
// there are enough to look up together, one table after another, so that their misses overlap. A
// stack reuses the outer nodes of the one before it. And most frames have one node, and most nodes
// one callee and one entry, so the first of each is linked directly. The invariant is that an item
// is found either through such a link or in the hash set: a link is set once, by the first item
// that could use it, and an item is hashed only if all its links were taken. So an empty link
// proves that the item is new.
//
// The strays at the outer end of a stack are taken as a whole. Mostly they are all one frame, and
// their number alone gives the node. If their addresses matter, each distinct run of them is a node
// with no frame, until merge_strays.c has found out which addresses need frames.
#pragma once

#include "base/containers/hash.h"
#include "base/containers/index_set.h"
#include "base/containers/string_pool.h"
#include "profile/profile.h"

#define MOST_PENDING 64

// A frame, less what the request does not keep apart.
struct frame_key {
    const struct symbol *symbol;
    const struct source_place *source;
    uint64_t offset;
    uint32_t binary; // Its id, or PROFILE_NONE.
    uint8_t mode;
    bool is_inlined;
};

static ALWAYS_INLINE uint32_t frame_key_hash(const struct frame_key *key)
{
    return (uint32_t)hash_pair((uintptr_t)key->symbol + key->binary,
                               key->offset + (uintptr_t)key->source);
}

static ALWAYS_INLINE bool frame_keys_equal(const struct frame_key *a, const struct frame_key *b)
{
    return a->symbol == b->symbol && a->offset == b->offset && a->binary == b->binary &&
           a->source == b->source && a->mode == b->mode && a->is_inlined == b->is_inlined;
}

struct partial_frame {
    struct frame_key key;
    uint32_t first_node, first_entry; // The entry is for requests without stacks.
};

struct partial_node {
    uint32_t caller, frame; // Both are PROFILE_NONE for a run of strays.
    uint32_t first_callee, first_entry;
};

struct partial_entry {
    uint32_t event, thread, stack, place, detail; // Without stacks, `stack` is PROFILE_NONE.
    uint8_t activity, stack_end, likely_end, magnitude;
    uint64_t time_slot; // Counted from time 0.
    uint64_t samples, weight;
};

struct pending_frame {
    struct frame_key key;
    uint32_t hash, index;
};

// Its pending frames are those that the previous stack lacks, outermost first, and then its
// place unless that is the innermost one. Until then, the entry's stack is that of its strays.
struct pending_sample {
    struct partial_entry entry;
    uint32_t shared_depth, depth;
    uint32_t run_size, run_hash; // Of its run of strays, if that is pending too.
    bool has_own_place;
};

// Set the first group, and zero the rest.
struct partial {
    const struct profile_request *request;
    const uint32_t *events; // The profile's index for each of the recording's.
    const char *host;       // As in `struct profile_thread`.
    size_t recording;       // In the list.
    unsigned worker;
    uint64_t stray_offset; // Of the frame that stands for strays.

    VECTOR(struct partial_frame) frames;
    VECTOR(struct partial_node) nodes;
    VECTOR(struct profile_thread) threads;
    VECTOR(struct profile_detail) details;
    VECTOR(struct partial_entry) entries;
    VECTOR(struct profile_sample) samples;
    VECTOR(struct stray_run) stray_runs;
    size_t first_stray_node; // From here on, nodes are made of those and may follow their callees.
    struct arena stray_addresses;
    uint64_t first_time;
    struct string_pool texts;
    struct tag_pool tags;

    struct index_set frame_set, node_set, thread_set, detail_set, entry_set, run_set;
    VECTOR(uint32_t) stray_stacks; // By their depth less 1.
    struct buffer description;
    uint32_t last_thread;
    size_t last_stray_size;
    size_t last_hashed_nodes; // Before the last pending samples were looked up.
    uint64_t last_deep_number;
    VECTOR(struct frame_key) last_frames; // Of the last stack that was queued, outermost first.
    VECTOR(uint32_t) last_nodes;          // Of the last that was looked up.
    VECTOR(struct pending_frame) pending_frames;
    struct buffer pending_runs;
    struct pending_sample pending[MOST_PENDING];
    size_t pending_count;
} __attribute__((aligned(CACHE_LINE)));

MUST_USE struct error *partial_add(struct partial *partial, const struct resolved_sample *sample);
// Adds all that a finished one holds. Their pointers and their binaries' ids must mean the same.
// Each of its nodes must have a frame.
MUST_USE struct error *partial_absorb(struct partial *partial, const struct partial *other);
// Counts the pending samples, and frees all but the tables.
MUST_USE struct error *partial_finish(struct partial *partial);
void partial_free(struct partial *partial);

// For going through the nodes so that each comes after its caller.
static ALWAYS_INLINE size_t partial_node_in_order(const struct partial *partial, size_t place)
{
    size_t node = partial->first_stray_node + place;
    return node < partial->nodes.count ? node : node - partial->nodes.count;
}

struct partial_list {
    struct partial *items;
    size_t count;
};

static inline uint32_t renumber(const uint32_t *indexes, uint32_t index)
{
    return index == PROFILE_NONE ? PROFILE_NONE : indexes[index];
}

static ALWAYS_INLINE uint64_t pack_halves(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}
