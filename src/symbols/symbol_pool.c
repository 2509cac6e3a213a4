#include "symbols/symbol_pool.h"

#include <stdatomic.h>

#include "base/parallel.h"
#include "symbols/demangle.h"
#include "symbols/first_functions.h"

#define PAGE_ENTRIES 64

// Pages are made on first use, since a recording touches little of a large table.
struct symbol_page {
    _Atomic(const struct symbol *) symbols[PAGE_ENTRIES];
};

void symbol_pool_init(struct symbol_pool *pool)
{
    *pool = (struct symbol_pool){0};
    brief_mutex_init(&pool->lock);
}

void symbol_pool_free(struct symbol_pool *pool)
{
    vector_free(&pool->symbols);
    index_set_free(&pool->set);
    arena_free(&pool->arena);
}

static bool symbol_equals(const struct symbol *symbol, uint64_t offset, uint64_t size,
                          const char *name)
{
    return symbol->offset == offset && symbol->size == size &&
           strncmp(symbol->raw_name, name, MAX_NAME_SIZE) == 0;
}

// NULL without memory.
static const struct symbol *new_symbol(struct symbol_pool *pool, struct symbol made, size_t length)
{
    made.is_first = is_first_function(&made);
    if (made.raw_name[length])
        made.raw_name = arena_text(&pool->arena, made.raw_name, length);
    return made.raw_name ? (struct symbol *)arena_copy(&pool->arena, &made, sizeof made) : NULL;
}

struct error *symbol_pool_intern(struct symbol_pool *pool, uint64_t offset, uint64_t size,
                                 const char *name, const struct symbol **ret)
{
    size_t length = strnlen(name, MAX_NAME_SIZE);
    uint64_t hash = hash_pair(offset, hash_bytes(name, length));
    LOCK_SCOPE(&pool->lock);
    // The set must never hold an index that the vector lacks.
    TRY_ALLOC(vector_reserve(&pool->symbols, pool->symbols.count + 1));
    const struct symbol **symbols = pool->symbols.items;
    uint32_t index =
        index_set_intern(&pool->set, &pool->symbols, hash, other,
                         symbols[other] && symbol_equals(symbols[other], offset, size, name), NULL);
    TRY_ALLOC(index != INDEX_SET_NO_MEMORY);
    if (!symbols[index])
        TRY_ALLOC(symbols[index] = new_symbol(pool, (struct symbol){offset, size, name}, length));
    *ret = symbols[index];
    return NULL;
}

struct error *symbol_pool_demangle(struct symbol_pool *pool, struct symbol_list symbols)
{
    SCOPED(buffer_free) struct buffer room = {0};
    SCOPED(buffer_free) struct buffer names = {0}; // Empty for one that stays as it is.
    for (size_t i = 0; i < symbols.count; i++) {
        const char *shown = demangle(symbols.items[i]->raw_name, &room);
        buffer_text(&names, shown == symbols.items[i]->raw_name ? "" : shown);
        buffer_char(&names, 0);
        TRY(buffer_check(&room) ?: buffer_check(&names));
    }
    pthread_mutex_lock(&pool->lock);
    const char *name = (char *)arena_copy(&pool->arena, names.bytes, names.size);
    pthread_mutex_unlock(&pool->lock);
    TRY_ALLOC(name);
    for (size_t i = 0; i < symbols.count; i++, name += strlen(name) + 1) {
        struct symbol *symbol = (struct symbol *)symbols.items[i];
        // Of threads that race here, the first wins, so a name keeps its address.
        atomic_compare_exchange_strong(&symbol->shown_name, &(const char *){NULL},
                                       name[0] ? name : symbol->raw_name);
    }
    return NULL;
}

struct error *table_symbols_init(struct table_symbols *symbols, struct symbol_table *table)
{
    if (!table)
        return NULL;
    size_t count = table->entries.count / PAGE_ENTRIES + 1;
    TRY_ALLOC(symbols->pages = calloc(count, sizeof *symbols->pages));
    symbols->table = table;
    return NULL;
}

void table_symbols_free(struct table_symbols *symbols)
{
    free(symbols->pages);
}

// NULL without memory.
static struct symbol_page *page_of(struct table_symbols *symbols, struct symbol_pool *pool,
                                   size_t index)
{
    _Atomic(struct symbol_page *) *slot = &symbols->pages[index / PAGE_ENTRIES];
    struct symbol_page *page = atomic_load_explicit(slot, memory_order_acquire);
    if (LIKELY(page))
        return page;
    LOCK_SCOPE(&pool->lock);
    if (!atomic_load(slot))
        atomic_store(slot, ARENA_NEW(&pool->arena, struct symbol_page, 1));
    return atomic_load(slot);
}

struct error *table_symbols_find(struct table_symbols *symbols, struct symbol_pool *pool,
                                 uint64_t offset, uint64_t address, struct margins *margins,
                                 const struct symbol **ret)
{
    margins_stop_at(margins, address, 0);
    margins->after = MINIMUM(margins->after, UINT64_MAX - address);
    const struct table_entry *entry = NULL;
    TRY(symbol_table_find(symbols->table, address, margins, &entry));
    // In a table that modules share, the entry may belong to the module before.
    if (!entry || address - entry->address > offset)
        return NULL;
    uint64_t start = offset - (address - entry->address);
    size_t index = entry - symbols->table->entries.items;
    struct symbol_page *page = page_of(symbols, pool, index);
    TRY_ALLOC(page);
    _Atomic(const struct symbol *) *known = &page->symbols[index % PAGE_ENTRIES];
    *ret = atomic_load_explicit(known, memory_order_acquire);
    // Only a malformed file puts one address at two offsets.
    if (*ret && (*ret)->offset == start)
        return NULL;
    TRY(symbol_pool_intern(pool, start, entry->size, entry->name, ret));
    atomic_store_explicit(known, *ret, memory_order_release);
    return NULL;
}
