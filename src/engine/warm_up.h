// Loads the kernel's names on a thread of its own.
//
// The kernel takes as long to list them as a flat report takes to read half a million samples, and
// nearly every batch needs them. So meanwhile the workers put its samples aside and do the others.
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "symbols/binary.h"

// All zeros to begin with.
struct warm_up {
    atomic_bool has_begun, is_done;
    bool has_thread;
    pthread_t thread;
    struct binary *kernel;
    // Workers that have samples put aside. No history may be retired while there are any.
    atomic_uint holders;
};

// Any thread may call it, and only the first call counts.
void warm_up_begin(struct warm_up *warm_up, struct binary *kernel);
// Call it when the workers have stopped.
void warm_up_end(struct warm_up *warm_up);
