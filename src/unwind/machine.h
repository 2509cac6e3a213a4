// What a walk knows of a thread: its registers in one frame, and the copy of its stack.
#pragma once

#include "base/cursor.h"

// Registers go by their DWARF numbers. Those from here up never lead to a caller.
#define REGISTER_COUNT 33
#define WORD_SIZE 8

struct register_file {
    uint64_t values[REGISTER_COUNT];
    uint64_t known; // A bit for each.
};

static inline uint64_t register_bit(unsigned number)
{
    return UINT64_C(1) << number;
}

static inline bool register_is_known(const struct register_file *registers, uint64_t number)
{
    return number < REGISTER_COUNT && registers->known & register_bit(number);
}

static inline void register_set(struct register_file *registers, unsigned number, uint64_t value)
{
    registers->values[number] = value;
    registers->known |= register_bit(number);
}

struct stack_copy {
    uint64_t start; // The address of the first byte: the sampled stack pointer.
    struct span bytes;
};

// A cursor from `address` to the end of the copy. It has failed if the address is outside.
static ALWAYS_INLINE struct cursor stack_cursor(const struct stack_copy *stack, uint64_t address)
{
    struct cursor cursor = cursor_over(stack->bytes, false);
    cursor_skip(&cursor, address - stack->start);
    return cursor;
}

static ALWAYS_INLINE MUST_USE bool stack_read(const struct stack_copy *stack, uint64_t address,
                                              uint64_t *ret)
{
    struct cursor cursor = stack_cursor(stack, address);
    *ret = cursor_u64(&cursor);
    return !cursor.failed;
}

// The result of a step from a frame to its caller, or of a part of one.
enum step {
    STEP_DONE,
    STEP_OUTERMOST,      // There is no caller.
    STEP_PAST_COPY,      // It needs stack memory that was not copied.
    STEP_LACKS_REGISTER, // It needs a register whose value is not known.
    STEP_FAILED,
};
