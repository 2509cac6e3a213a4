// Finds items of an array by their content. It holds only indexes and bits of hashes, so it stays
// small whatever the items are, and the items stay in their order. All zeros is an empty set.
#pragma once

#include "base/containers/vector.h"

struct index_slot {
    uint32_t tag; // 0 marks a free slot.
    uint32_t index;
};

struct index_set {
    struct index_slot *slots;
    size_t count, capacity;
};

#define INDEX_SET_TAG(hash) ((uint32_t)(hash) | UINT32_C(1) << 31)
#define INDEX_SET_ROOM(capacity) ((capacity) / 8 * 5)

// At least doubles it, and makes room for `wanted` items in all.
MUST_USE bool index_set_grow(struct index_set *set, size_t wanted);
void index_set_free(struct index_set *set);

// Where the search for a hash begins, for prefetching. The set is not empty.
static ALWAYS_INLINE const struct index_slot *index_set_start(const struct index_set *set,
                                                              uint64_t hash)
{
    return &set->slots[hash & (set->capacity - 1)];
}

#define INDEX_SET_NO_MEMORY UINT32_MAX

// The first index that the search for a hash would try, or else INDEX_SET_NO_MEMORY. The set is not
// empty.
static ALWAYS_INLINE uint32_t index_set_guess(const struct index_set *set, uint64_t hash)
{
    uint32_t tag = INDEX_SET_TAG(hash);
    for (size_t at = tag;; at++) {
        struct index_slot slot = set->slots[at & (set->capacity - 1)];
        if (!slot.tag || slot.tag == tag)
            return slot.tag ? slot.index : INDEX_SET_NO_MEMORY;
    }
}

// Gives the index for which `matches`, an expression of the variable `candidate`, is true. If there
// is none it adds `new_index` and gives that.
#define index_set_find_or_add(set, hash, new_index, candidate, matches)                            \
    ({                                                                                             \
        uint32_t found_ = INDEX_SET_NO_MEMORY;                                                     \
        uint32_t tag_ = INDEX_SET_TAG(hash);                                                       \
        bool room_ =                                                                               \
            LIKELY((set)->count < INDEX_SET_ROOM((set)->capacity)) || index_set_grow(set, 0);      \
        for (size_t at_ = tag_; room_; at_++) {                                                    \
            struct index_slot *slot_ = &(set)->slots[at_ & ((set)->capacity - 1)];                 \
            uint32_t candidate = slot_->index;                                                     \
            if (!slot_->tag) {                                                                     \
                *slot_ = (struct index_slot){tag_, (uint32_t)(new_index)};                         \
                (set)->count++;                                                                    \
            } else if (slot_->tag != tag_ || !(matches)) {                                         \
                continue;                                                                          \
            }                                                                                      \
            found_ = slot_->index;                                                                 \
            break;                                                                                 \
        }                                                                                          \
        found_;                                                                                    \
    })

// Gives `found` back, and appends the item to the vector if that is its next index.
#define index_set_keep(vector, found, ...)                                                         \
    ({                                                                                             \
        uint32_t index_ = (found);                                                                 \
        index_ != (vector)->count || vector_push(vector, __VA_ARGS__) ? index_                     \
                                                                      : INDEX_SET_NO_MEMORY;       \
    })

// Both, for a set of all the items of a vector: the index of the one that matches, or of the new
// one.
#define index_set_intern(set, vector, hash, candidate, matches, ...)                               \
    index_set_keep(vector, index_set_find_or_add(set, hash, (vector)->count, candidate, matches),  \
                   __VA_ARGS__)
