#include "unwind/evaluator.h"

#include "unwind/expression.h"

struct frame_state {
    const struct register_file *registers;
    const struct stack_copy *stack;
    const uint64_t *cfa; // NULL while it is being found.
    bool is_signal_frame;
};

static enum step value_of_register(const struct frame_state *frame, unsigned number, uint64_t *ret)
{
    if (!register_is_known(frame->registers, number))
        return STEP_LACKS_REGISTER;
    *ret = frame->registers->values[number];
    return STEP_DONE;
}

// The value, or with a SAVED_AT kind the address of the value.
static enum step locate(const struct frame_state *frame, const struct recovery *recovery,
                        unsigned number, uint64_t *ret)
{
    switch (recovery->kind) {
    case RECOVERY_UNCHANGED:
        return value_of_register(frame, number, ret);
    case RECOVERY_IS_REGISTER: {
        enum step step = value_of_register(frame, recovery->source, ret);
        *ret += recovery->offset;
        return step;
    }
    case RECOVERY_SAVED_AT_OFFSET:
    case RECOVERY_IS_OFFSET:
        if (!frame->cfa)
            return STEP_FAILED;
        *ret = *frame->cfa + recovery->offset;
        return STEP_DONE;
    case RECOVERY_SAVED_AT_EXPRESSION:
    case RECOVERY_IS_EXPRESSION:
        return expression_evaluate((struct span){recovery->expression, recovery->expression_size},
                                   frame->cfa, frame->registers, frame->stack, ret);
    default:
        return STEP_FAILED;
    }
}

static enum step recover(const struct frame_state *frame, const struct recovery *recovery,
                         unsigned number, uint64_t *ret)
{
    *ret = 0;
    enum step step = locate(frame, recovery, number, ret);
    bool is_saved = recovery->kind == RECOVERY_SAVED_AT_OFFSET ||
                    recovery->kind == RECOVERY_SAVED_AT_EXPRESSION;
    if (step != STEP_DONE || !is_saved)
        return step;
    // In an epilogue the row may still name a slot that has been popped into its register, or find
    // the slot through a frame pointer that is already the caller's.
    bool is_callers = recovery->kind == RECOVERY_SAVED_AT_EXPRESSION && !frame->is_signal_frame &&
                      frame->cfa && *ret >= *frame->cfa && number < REGISTER_COUNT;
    if (*ret < frame->stack->start || is_callers)
        return value_of_register(frame, number, ret);
    return stack_read(frame->stack, *ret, ret) ? STEP_DONE : STEP_PAST_COPY;
}

enum step evaluate_row(const struct architecture *architecture, const struct cfi_row *row,
                       const struct stack_copy *stack, struct register_file *registers)
{
    const struct recovery *return_recovery = &row->registers[row->return_column];
    if (return_recovery->kind == RECOVERY_UNDEFINED)
        return STEP_OUTERMOST;

    struct frame_state frame = {registers, stack, NULL, row->is_signal_frame};
    uint64_t cfa = 0;
    enum step step = recover(&frame, &row->cfa, REGISTER_COUNT, &cfa);
    if (step != STEP_DONE)
        return step;
    frame.cfa = &cfa;

    // Where the return column is the program counter, its present value is not the caller's.
    unsigned column = row->return_column == architecture->pc ? REGISTER_COUNT : row->return_column;
    uint64_t return_address = 0;
    step = recover(&frame, return_recovery, column, &return_address);
    if (step != STEP_DONE)
        return step;

    struct register_file caller = {0};
    for (unsigned number = 0; number < architecture->pc; number++) {
        uint64_t value = 0;
        if (recover(&frame, &row->registers[number], number, &value) == STEP_DONE)
            register_set(&caller, number, value);
    }
    if (row->registers[architecture->sp].kind == RECOVERY_UNCHANGED)
        register_set(&caller, architecture->sp, cfa);
    if (architecture->has_link_register && !row->is_signal_frame)
        caller.known &= ~register_bit(architecture->link);
    register_set(&caller, architecture->pc, return_address);
    *registers = caller;
    return STEP_DONE;
}
