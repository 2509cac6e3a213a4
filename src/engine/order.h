// Gives each record its place in time, and knows up to where the input is complete.
//
// A FINISHED_ROUND promises that nothing older than the newest record before the previous one
// will follow. The floor is the time just after that. A record is placed at its own time, or at
// the floor if it has none or breaks the promise. Without times, the place is the position.
// All of this follows from the input alone.
#pragma once

#include "base/compiler.h"

// Set `is_timed` and zero the rest.
struct order {
    bool is_timed;
    uint64_t floor;
    uint64_t newest;
    uint64_t next_floor;
};

static inline bool is_late(uint64_t time, uint64_t floor)
{
    return time && time + 1 < floor;
}

static inline uint64_t order_place(struct order *order, uint64_t time)
{
    if (UNLIKELY(!order->is_timed)) {
        order->newest = order->floor++;
        return order->newest;
    }
    time = MAXIMUM(time, order->floor);
    order->newest = MAXIMUM(order->newest, time);
    return time;
}

static inline void order_finish_round(struct order *order)
{
    if (!order->is_timed)
        return;
    order->floor = order->next_floor;
    // Untimed records that open a recording stay at 0 until there is a time to go on from.
    order->next_floor = order->newest + (order->newest && order->newest < UINT64_MAX - 1);
}
