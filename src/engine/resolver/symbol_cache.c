#include "engine/resolver/symbol_cache.h"

#include "base/pages.h"

#define FIRST_BLOCK_BITS 11
#define MOST_BLOCK_BITS 14
#define MISSES_TO_GROW 16384
#define FIRST_SOURCE_BITS 14
#define MOST_SOURCE_BITS 17

// Without memory the blocks stay as they are.
static bool renew_blocks(struct symbol_cache *cache, unsigned bits)
{
    uint8_t *memory = calloc((sizeof *cache->blocks << bits) + CACHE_LINE, 1);
    cache->block_misses = 0;
    if (!memory)
        return false;
    free(cache->memory);
    cache->memory = memory;
    cache->blocks = (struct symbol_block *)first_cache_line(memory);
    cache->block_bits = bits;
    return true;
}

struct error *symbol_cache_init(struct symbol_cache *cache)
{
    TRY_ALLOC(renew_blocks(cache, FIRST_BLOCK_BITS));
    cache->source_bits = FIRST_SOURCE_BITS;
    if (cache->detail != SOURCE_NONE)
        TRY_ALLOC(cache->sources = calloc(1U << FIRST_SOURCE_BITS, sizeof *cache->sources));
    return NULL;
}

void symbol_cache_free(struct symbol_cache *cache)
{
    free(cache->memory);
    free(cache->sources);
    stretches_free(&cache->stretches);
}

static struct symbol_stretch ask_binary(struct symbol_cache *cache, struct binary *binary,
                                        uint64_t offset, uint64_t time)
{
    struct symbol_stretch found;
    found.symbol = binary_find_symbol_around(binary, offset, time, &found.range);
    if (found.symbol && found.symbol->is_first)
        cache->has_first_function[HASH_POINTER(found.symbol) % FIRST_FUNCTION_SLOTS] = true;
    return found;
}

static struct symbol_stretch find_stretch(struct symbol_cache *cache, struct binary *binary,
                                          uint64_t offset, uint64_t time)
{
    const struct symbol_stretch *known =
        stretches_find(&cache->stretches, key_of_binary(binary), offset);
    // What is new would have missed any number of blocks.
    cache->block_misses += known != NULL;
    if (known)
        return *known;
    struct symbol_stretch found = ask_binary(cache, binary, offset, time);
    // An answer that holds for one address is not worth the room.
    if (found.range.end - found.range.start > 1 && found.range.end > offset)
        stretches_add(&cache->stretches, key_of_binary(binary), offset, found);
    return found;
}

const struct symbol *symbol_cache_learn(struct symbol_cache *cache, struct binary *binary,
                                        uint64_t offset, uint64_t time)
{
    // What an address of JIT code is called depends on the time.
    if (binary->kind == BINARY_JIT)
        return cache->skips_jit ? NULL : ask_binary(cache, binary, offset, time).symbol;
    struct symbol_stretch stretch = find_stretch(cache, binary, offset, time);
    struct offset_range same = stretch.range;
    if (same.end <= offset)
        return stretch.symbol;
    if (cache->block_misses >= MISSES_TO_GROW && cache->block_bits < MOST_BLOCK_BITS)
        renew_blocks(cache, MOST_BLOCK_BITS);
    struct symbol_block *block = symbol_block_for(cache, binary, offset);
    if (block->binary_key != key_of_binary(binary) || block->number != offset / SYMBOL_BLOCK_SIZE)
        *block = (struct symbol_block){key_of_binary(binary), offset / SYMBOL_BLOCK_SIZE};
    for (unsigned i = STRETCHES_PER_BLOCK - 1; i > 0; i--) {
        block->start[i] = block->start[i - 1];
        block->size[i] = block->size[i - 1];
        block->symbols[i] = block->symbols[i - 1];
    }
    uint64_t base = block->number * SYMBOL_BLOCK_SIZE;
    block->start[0] = (uint16_t)(MAXIMUM(same.start, base) - base);
    block->size[0] = (uint16_t)(MINIMUM(same.end - base, SYMBOL_BLOCK_SIZE) - block->start[0]);
    return block->symbols[0] = stretch.symbol;
}

// A slot's number is the highest bits of a hash, so what it holds now belongs in one of two. It
// goes to both. Without memory the cache stays as it is.
static void grow_sources(struct symbol_cache *cache)
{
    size_t count = (size_t)2 << cache->source_bits;
    struct known_source *grown = malloc(count * sizeof *grown);
    cache->source_misses = 0;
    if (!grown)
        return;
    pages_prefer_huge(grown);
    for (size_t i = 0; i < count; i++)
        grown[i] = cache->sources[i / 2];
    free(cache->sources);
    cache->sources = grown;
    cache->source_bits++;
}

// A miss is dear, and may have to wait for the lock of the binary's debug information.
const struct known_source *symbol_cache_learn_source(struct symbol_cache *cache,
                                                     struct binary *binary, uint64_t offset,
                                                     uint64_t time)
{
    cache->source_misses += binary->kind != BINARY_JIT;
    if (cache->source_misses >> (cache->source_bits - 1) && cache->source_bits < MOST_SOURCE_BITS)
        grow_sources(cache);
    struct known_source *slot = &cache->sources[name_slot(binary, offset, cache->source_bits)];
    slot->binary_key = binary->kind == BINARY_JIT ? 0 : key_of_binary(binary);
    slot->offset = offset;
    slot->symbol = symbol_cache_find(cache, binary, offset, time);
    slot->source = cache->detail == SOURCE_LINES ? binary_find_source(binary, offset, time)
                                                 : binary_find_inlined(binary, offset);
    if (!slot->source && !binary_has_places(binary))
        cache->placeless[key_of_binary(binary) % PLACELESS_SLOTS] = key_of_binary(binary);
    return slot;
}
