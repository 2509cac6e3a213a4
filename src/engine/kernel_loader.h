// Loads the kernel's names on a thread of the pool.
//
// The kernel takes as long to list them as a flat report takes to read a million samples, and
// nearly every batch needs them. So meanwhile the workers sum or postpone the kernel's samples.
#pragma once

#include <stdatomic.h>

#include "base/parallel.h"
#include "symbols/binary.h"

// All zeros to begin with.
struct kernel_loader {
    struct pool_task task;
    _Atomic(struct binary *) kernel;
    atomic_bool is_done;
};

static inline bool kernel_loader_run(struct pool_task *task, unsigned worker)
{
    (void)worker;
    struct kernel_loader *loader = CONTAINER_OF(task, struct kernel_loader, task);
    binary_preload(loader->kernel);
    loader->is_done = true;
    return false;
}

// For the binary of a sample, which may be NULL. Any thread may call it, and only the first call
// with a kernel counts.
static inline void kernel_loader_start(struct kernel_loader *loader, struct pool *pool,
                                       struct binary *binary)
{
    if (!binary || binary->kind != BINARY_KERNEL || loader->kernel ||
        !atomic_compare_exchange_strong(&loader->kernel, &(struct binary *){0}, binary))
        return;
    loader->task.help = kernel_loader_run;
    if (!pool_ask(pool, &loader->task))
        loader->is_done = true; // The first lookup will load them.
}
