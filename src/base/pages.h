// Hints about memory that is about to be filled. Page faults are a fifth of a large report's time.
#pragma once

#include "base/compiler.h"

// For a block from malloc(). If it is large, asks for huge pages, which also spare the TLB.
void pages_prefer_huge(void *block);
// Has the kernel provide all the pages at once, in place of a fault for each.
void pages_populate(uint8_t *bytes, size_t size);
// Before a table of this size. If it is too large to use the heap's free pages, gives those back.
void pages_make_way(size_t size);

// Aligns a block from calloc() that has CACHE_LINE bytes to spare. Unlike a block from
// aligned_alloc(), it needs no clearing, so the pages that are never used stay untouched.
static inline uint8_t *first_cache_line(uint8_t *block)
{
    return block + -(uintptr_t)block % CACHE_LINE;
}
