// One worker's memory of what offsets in binaries are called.
//
// A recording has far more distinct addresses than functions, so symbols are kept by stretch. That
// fits the processor's cache, where a slot for each address does not. Blocks hold the recent
// stretches, and stretches.h all of them.
#pragma once

#include <endian.h>

#include "base/containers/hash.h"
#include "engine/resolver/stretches.h"

#define SYMBOL_BLOCK_SIZE 512
#define STRETCHES_PER_BLOCK 4
#define PLACELESS_SLOTS 256
#define FIRST_FUNCTION_SLOTS 256

typedef uint16_t stretch_numbers
    __attribute__((vector_size(STRETCHES_PER_BLOCK * sizeof(uint16_t))));

// The stretches last seen in one aligned block of a binary. It fills one cache line.
struct symbol_block {
    uint32_t binary_key;
    uint64_t number;
    stretch_numbers start, size;
    const struct symbol *symbols[STRETCHES_PER_BLOCK];
};

struct known_source {
    uint32_t binary_key;
    uint64_t offset;
    const struct symbol *symbol;
    const struct source_place *source;
};

enum source_detail {
    SOURCE_NONE,
    SOURCE_INLINED, // As binary_find_inlined().
    SOURCE_LINES,   // As binary_find_source().
};

struct symbol_cache {
    bool skips_jit; // A name collector reads its logs instead.
    enum source_detail detail;
    // The blocks and the sources grow while they are often missed.
    uint8_t *memory;
    struct symbol_block *blocks;
    struct known_source *sources;
    unsigned block_bits, source_bits;   // Of the numbers of their slots.
    size_t block_misses, source_misses; // Since they grew.
    struct stretches stretches;
    uint32_t placeless[PLACELESS_SLOTS]; // The keys of binaries that have no debug information.
    bool has_first_function[FIRST_FUNCTION_SLOTS]; // By the hash of a symbol that was found.
};

// Set the first two members, and zero the rest. All zeros may be freed too.
MUST_USE struct error *symbol_cache_init(struct symbol_cache *cache);
void symbol_cache_free(struct symbol_cache *cache);

const struct symbol *symbol_cache_learn(struct symbol_cache *cache, struct binary *binary,
                                        uint64_t offset, uint64_t time);
const struct known_source *symbol_cache_learn_source(struct symbol_cache *cache,
                                                     struct binary *binary, uint64_t offset,
                                                     uint64_t time);

// Never 0, which marks a free slot. A binary's address would not do: another may get it when this
// one is retired.
static ALWAYS_INLINE uint32_t key_of_binary(const struct binary *binary)
{
    return binary->id + 1;
}

// Whether the binary's symbols are all there is to find.
static ALWAYS_INLINE bool symbol_cache_is_enough(const struct symbol_cache *cache,
                                                 const struct binary *binary)
{
    return cache->detail == SOURCE_NONE ||
           cache->placeless[key_of_binary(binary) % PLACELESS_SLOTS] == key_of_binary(binary);
}

// For a symbol that the cache has given. It spares most a look, which would be a cache miss.
static ALWAYS_INLINE bool symbol_cache_is_first(const struct symbol_cache *cache,
                                                const struct symbol *symbol)
{
    return cache->has_first_function[HASH_POINTER(symbol) % FIRST_FUNCTION_SLOTS] &&
           symbol->is_first;
}

// It does not touch the binary, which for a prefetch may be gone.
static ALWAYS_INLINE size_t name_slot(const struct binary *binary, uint64_t key, unsigned bits)
{
    return (key + ((uintptr_t)binary << 16)) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits);
}

static ALWAYS_INLINE struct symbol_block *
symbol_block_for(const struct symbol_cache *cache, const struct binary *binary, uint64_t offset)
{
    return &cache->blocks[name_slot(binary, offset / SYMBOL_BLOCK_SIZE, cache->block_bits)];
}

static ALWAYS_INLINE void symbol_cache_prefetch(const struct symbol_cache *cache,
                                                const struct binary *binary, uint64_t offset)
{
    __builtin_prefetch(symbol_block_for(cache, binary, offset));
    if (cache->sources)
        __builtin_prefetch(&cache->sources[name_slot(binary, offset, cache->source_bits)]);
}

static ALWAYS_INLINE const struct symbol *
symbol_cache_find(struct symbol_cache *cache, struct binary *binary, uint64_t offset, uint64_t time)
{
    uint64_t number = offset / SYMBOL_BLOCK_SIZE;
    const struct symbol_block *block = symbol_block_for(cache, binary, offset);
    // Without a branch for each stretch, since which one it is cannot be predicted.
    uint64_t matches =
        le64toh((uint64_t)((uint16_t)(offset % SYMBOL_BLOCK_SIZE) - block->start < block->size));
    if (LIKELY(matches && block->binary_key == key_of_binary(binary) && block->number == number))
        return block->symbols[__builtin_ctzll(matches) / 16];
    return symbol_cache_learn(cache, binary, offset, time);
}

// Unless the detail is SOURCE_NONE. The answer is valid until the next call.
static ALWAYS_INLINE const struct known_source *symbol_cache_source(struct symbol_cache *cache,
                                                                    struct binary *binary,
                                                                    uint64_t offset, uint64_t time)
{
    const struct known_source *slot =
        &cache->sources[name_slot(binary, offset, cache->source_bits)];
    if (UNLIKELY(slot->binary_key != key_of_binary(binary) || slot->offset != offset))
        return symbol_cache_learn_source(cache, binary, offset, time);
    return slot;
}
