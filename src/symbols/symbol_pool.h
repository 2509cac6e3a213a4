// The symbols of one binary. Several sources may know a function, and it has one `struct symbol`.
// All zeros is an empty pool. All of this is thread-safe.
#pragma once

#include <pthread.h>

#include "base/containers/arena.h"
#include "base/containers/index_set.h"
#include "base/containers/map.h"
#include "symbols/binary.h"
#include "symbols/symbol_table.h"

struct symbol_pool {
    pthread_mutex_t lock;
    struct arena arena;
    VECTOR(const struct symbol *) symbols;
    struct index_set set;
};

// For one that many threads will use.
void symbol_pool_init(struct symbol_pool *pool);
void symbol_pool_free(struct symbol_pool *pool);
// Borrows the name.
MUST_USE struct error *symbol_pool_intern(struct symbol_pool *pool, uint64_t offset, uint64_t size,
                                          const char *name, const struct symbol **ret);
// Sets each one's `shown_name`. They may be from elsewhere, as an inlined function is.
MUST_USE struct error *symbol_pool_demangle(struct symbol_pool *pool, struct symbol_list symbols);

// A table that many binaries may share, with the symbols that one of them has made of its entries.
// Finding those again takes no lock. All zeros has no table.
struct table_symbols {
    struct symbol_table *table;
    _Atomic(struct symbol_page *) *pages;
};

// Not thread-safe. `table` may be NULL.
MUST_USE struct error *table_symbols_init(struct table_symbols *symbols,
                                          struct symbol_table *table);
void table_symbols_free(struct table_symbols *symbols);
// Finds `offset` of the binary, which is `address` in the table. It narrows `margins`.
MUST_USE struct error *table_symbols_find(struct table_symbols *symbols, struct symbol_pool *pool,
                                          uint64_t offset, uint64_t address,
                                          struct margins *margins, const struct symbol **ret);
