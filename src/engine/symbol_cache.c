#include "engine/symbol_cache.h"

struct error *symbol_cache_init(struct symbol_cache *cache, enum source_detail detail)
{
    *cache = (struct symbol_cache){.detail = detail};
    // Aligned by hand, because calloc() leaves untouched what a small recording never uses.
    size_t size = GRANULE_SLOTS * sizeof *cache->granules + CACHE_LINE;
    TRY_ALLOC(cache->memory = calloc(size, 1));
    cache->granules = (struct granule *)(cache->memory + -(uintptr_t)cache->memory % CACHE_LINE);
    if (detail != SOURCE_NONE)
        TRY_ALLOC(cache->sources = calloc(SOURCE_SLOTS, sizeof *cache->sources));
    return NULL;
}

void symbol_cache_free(struct symbol_cache *cache)
{
    free(cache->memory);
    free(cache->sources);
}

const struct symbol *granule_learn(struct granule *granule, struct binary *binary, uint64_t offset,
                                   uint64_t time)
{
    struct offset_range same;
    const struct symbol *symbol = binary_find_symbol_around(binary, offset, time, &same);
    // What an address of JIT code is called depends on the time.
    if (binary->kind == BINARY_JIT || same.end <= offset)
        return symbol;
    if (granule->binary != binary || granule->number != offset / GRANULE_SIZE)
        *granule = (struct granule){binary, offset / GRANULE_SIZE};
    for (unsigned i = STRETCHES_PER_GRANULE - 1; i > 0; i--) {
        granule->start[i] = granule->start[i - 1];
        granule->size[i] = granule->size[i - 1];
        granule->symbols[i] = granule->symbols[i - 1];
    }
    uint64_t base = granule->number * GRANULE_SIZE;
    granule->start[0] = (uint16_t)(MAXIMUM(same.start, base) - base);
    granule->size[0] = (uint16_t)(MINIMUM(same.end - base, GRANULE_SIZE) - granule->start[0]);
    granule->symbols[0] = symbol;
    return symbol;
}

void symbol_cache_learn_source(struct symbol_cache *cache, struct known_source *slot,
                               struct binary *binary, uint64_t offset, uint64_t time)
{
    slot->binary = binary->kind == BINARY_JIT ? NULL : binary;
    slot->offset = offset;
    slot->symbol = symbol_cache_find(cache, binary, offset, time);
    slot->source = cache->detail == SOURCE_LINES ? binary_find_source(binary, offset, time)
                                                 : binary_find_inlined(binary, offset);
}
