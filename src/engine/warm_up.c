#include "engine/warm_up.h"

static void *load(void *argument)
{
    struct warm_up *warm_up = argument;
    binary_preload(warm_up->kernel);
    warm_up->is_done = true;
    return NULL;
}

void warm_up_begin(struct warm_up *warm_up, struct binary *kernel)
{
    if (atomic_exchange(&warm_up->has_begun, true))
        return;
    warm_up->kernel = kernel;
    warm_up->has_thread = pthread_create(&warm_up->thread, NULL, load, warm_up) == 0;
    if (!warm_up->has_thread)
        warm_up->is_done = true; // The first lookup will load them.
}

void warm_up_end(struct warm_up *warm_up)
{
    if (warm_up->has_thread)
        pthread_join(warm_up->thread, NULL);
    warm_up->has_thread = false;
}
