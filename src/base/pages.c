#include "base/pages.h"

#include <malloc.h>
#include <sys/mman.h>

#ifndef MADV_POPULATE_WRITE // Before Linux 5.14, which refuses it.
#define MADV_POPULATE_WRITE 23
#endif

// A huge page can take ten times as long to get where a hypervisor has taken free memory back, so
// a small report is better off without.
#define LEAST_FOR_HUGE_PAGES (4 * MIB)
#define LEAST_TO_POPULATE (64 * KIB)
// Pages that were given back cost a fault each when the heap needs them again.
#define LEAST_TO_MAKE_WAY (24 * MIB)

// On whole pages, since a mapping that is split in two can no longer grow without a copy.
static void advise(uint8_t *bytes, size_t size, int advice)
{
    size_t lead = (uintptr_t)bytes % (size_t)getpagesize();
    madvise(bytes - lead, lead + size, advice);
}

void pages_prefer_huge(void *block)
{
    size_t size = malloc_usable_size(block);
    if (size >= LEAST_FOR_HUGE_PAGES)
        advise(block, size, MADV_HUGEPAGE);
}

void pages_populate(uint8_t *bytes, size_t size)
{
    if (size >= LEAST_TO_POPULATE)
        advise(bytes, size, MADV_POPULATE_WRITE);
}

void pages_make_way(size_t size)
{
    if (size >= LEAST_TO_MAKE_WAY)
        malloc_trim(0);
}
