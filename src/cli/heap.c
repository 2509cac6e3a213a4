#include "cli/heap.h"

#include <malloc.h>

#include "base/compiler.h"

// Larger arrays keep mappings of their own, which grow without a copy and go back when freed.
#define LARGEST_ON_HEAP (16 * MIB)
#define LARGEST_ON_LASTING_HEAP (128 * KIB)
#define MOST_KEPT_FOR_REPEATS (64 * MIB)
#define GROWTH_STEP (4 * MIB)
#define MOST_KEPT_FREE (256 * MIB)
#define JOBS_PER_ARENA 4
#define MANY_INPUTS 8
#define ARENAS_FOR_MANY_INPUTS 4

// By default each large table is mapped, faulted in and unmapped again, which also interrupts the
// other threads. On a shared heap the next table reuses the pages.
void heap_prepare(unsigned jobs, size_t input_count)
{
    // An arena stays as large as it ever was, and over many inputs each has its turn.
    unsigned most = input_count > MANY_INPUTS ? ARENAS_FOR_MANY_INPUTS : jobs;
    mallopt(M_ARENA_MAX, (int)MINIMUM((jobs + JOBS_PER_ARENA - 1) / JOBS_PER_ARENA, most));
    mallopt(M_MMAP_THRESHOLD, LARGEST_ON_HEAP);
    mallopt(M_TOP_PAD, GROWTH_STEP);
    mallopt(M_TRIM_THRESHOLD, MOST_KEPT_FREE);
    // Each large request would first sweep up all the small pieces that the timeline has freed.
    mallopt(M_MXFAST, 0);
}

// Left alone, the threshold rises to the largest table ever freed. The tables of processes that
// have ended would then stay on the heap, pinned there by whatever small thing lies above them.
void heap_prepare_to_last(void)
{
    mallopt(M_MMAP_THRESHOLD, LARGEST_ON_LASTING_HEAP);
}

// The pages of one update then serve the next. The largest tables still go back when freed.
void heap_prepare_to_repeat(void)
{
    mallopt(M_MMAP_THRESHOLD, LARGEST_ON_HEAP);
    mallopt(M_TRIM_THRESHOLD, MOST_KEPT_FOR_REPEATS);
}
