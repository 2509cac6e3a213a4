#include "unwind/expression.h"

#include <dwarf.h>

struct evaluation {
    struct span expression;
    struct cursor code;
    const struct register_file *registers;
    const struct stack_copy *stack;
    uint64_t values[MAX_EXPRESSION_DEPTH];
    size_t depth;
    enum step result; // The first failure sticks.
};

static uint64_t fail(struct evaluation *evaluation, enum step cause)
{
    if (evaluation->result == STEP_DONE)
        evaluation->result = cause;
    return 0;
}

static void push(struct evaluation *evaluation, uint64_t value)
{
    if (evaluation->depth == MAX_EXPRESSION_DEPTH)
        fail(evaluation, STEP_FAILED);
    else
        evaluation->values[evaluation->depth++] = value;
}

static uint64_t peek(struct evaluation *evaluation, size_t from_top)
{
    if (from_top >= evaluation->depth)
        return fail(evaluation, STEP_FAILED);
    return evaluation->values[evaluation->depth - 1 - from_top];
}

static uint64_t pop(struct evaluation *evaluation)
{
    return evaluation->depth ? evaluation->values[--evaluation->depth]
                             : fail(evaluation, STEP_FAILED);
}

static uint64_t register_plus_offset(struct evaluation *evaluation, uint64_t number)
{
    uint64_t offset = cursor_signed_varint(&evaluation->code);
    if (!register_is_known(evaluation->registers, number))
        return fail(evaluation, STEP_LACKS_REGISTER);
    return evaluation->registers->values[number] + offset;
}

static uint64_t load(struct evaluation *evaluation, unsigned size)
{
    struct cursor memory = stack_cursor(evaluation->stack, pop(evaluation));
    if (size > WORD_SIZE)
        return fail(evaluation, STEP_FAILED);
    uint64_t value = 0;
    for (unsigned i = 0; i < size; i++)
        value |= (uint64_t)cursor_u8(&memory) << (8 * i);
    return memory.failed ? fail(evaluation, STEP_PAST_COPY) : value;
}

static uint64_t combine(struct evaluation *evaluation, uint8_t opcode)
{
    uint64_t right = pop(evaluation);
    uint64_t left = pop(evaluation);
    switch (opcode) {
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_xor:
        return left ^ right;
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_div:
        if (!right)
            return fail(evaluation, STEP_FAILED);
        return (int64_t)right == -1 ? -left : (uint64_t)((int64_t)left / (int64_t)right);
    case DW_OP_mod:
        return right ? left % right : fail(evaluation, STEP_FAILED);
    case DW_OP_shl:
        return right < 64 ? left << right : 0;
    case DW_OP_shr:
        return right < 64 ? left >> right : 0;
    case DW_OP_shra:
        return (int64_t)left >> MINIMUM(right, 63);
    case DW_OP_eq:
        return left == right;
    case DW_OP_ne:
        return left != right;
    case DW_OP_lt:
        return (int64_t)left < (int64_t)right;
    case DW_OP_le:
        return (int64_t)left <= (int64_t)right;
    case DW_OP_gt:
        return (int64_t)left > (int64_t)right;
    case DW_OP_ge:
        return (int64_t)left >= (int64_t)right;
    default:
        return fail(evaluation, STEP_FAILED);
    }
}

// The operations that push one value.
static uint64_t compute(struct evaluation *evaluation, uint8_t opcode)
{
    struct cursor *code = &evaluation->code;
    switch (opcode) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return opcode - DW_OP_lit0;
    case DW_OP_breg0 ... DW_OP_breg31:
        return register_plus_offset(evaluation, opcode - DW_OP_breg0);
    case DW_OP_bregx:
        return register_plus_offset(evaluation, cursor_varint(code));
    case DW_OP_const1u:
        return cursor_u8(code);
    case DW_OP_const1s:
        return (uint64_t)(int8_t)cursor_u8(code);
    case DW_OP_const2u:
        return cursor_u16(code);
    case DW_OP_const2s:
        return (int16_t)cursor_u16(code);
    case DW_OP_const4u:
        return cursor_u32(code);
    case DW_OP_const4s:
        return (int32_t)cursor_u32(code);
    case DW_OP_const8u:
    case DW_OP_const8s:
        return cursor_u64(code);
    case DW_OP_constu:
        return cursor_varint(code);
    case DW_OP_consts:
        return cursor_signed_varint(code);
    case DW_OP_dup:
        return peek(evaluation, 0);
    case DW_OP_over:
        return peek(evaluation, 1);
    case DW_OP_pick:
        return peek(evaluation, cursor_u8(code));
    case DW_OP_deref:
        return load(evaluation, WORD_SIZE);
    case DW_OP_deref_size:
        return load(evaluation, cursor_u8(code));
    case DW_OP_plus_uconst:
        return pop(evaluation) + cursor_varint(code);
    case DW_OP_neg:
        return -pop(evaluation);
    case DW_OP_not:
        return ~pop(evaluation);
    case DW_OP_abs: {
        uint64_t value = pop(evaluation);
        return (int64_t)value < 0 ? -value : value;
    }
    default:
        return combine(evaluation, opcode);
    }
}

static void jump_if(struct evaluation *evaluation, bool taken)
{
    struct cursor *code = &evaluation->code;
    int16_t distance = (int16_t)cursor_u16(code);
    if (!taken || code->failed)
        return;
    uint64_t target = evaluation->expression.size - cursor_left(code) + distance;
    *code = cursor_over(evaluation->expression, false);
    cursor_skip(code, target);
}

// Moves the top value beneath the `count` that follow it.
static void sink_top(struct evaluation *evaluation, size_t count)
{
    if (count >= evaluation->depth) {
        fail(evaluation, STEP_FAILED);
        return;
    }
    uint64_t *lowest = &evaluation->values[evaluation->depth - 1 - count];
    uint64_t top = lowest[count];
    memmove(lowest + 1, lowest, count * sizeof *lowest);
    *lowest = top;
}

static void execute(struct evaluation *evaluation, uint8_t opcode)
{
    switch (opcode) {
    case DW_OP_nop:
        break;
    case DW_OP_drop:
        pop(evaluation);
        break;
    case DW_OP_swap:
        sink_top(evaluation, 1);
        break;
    case DW_OP_rot:
        sink_top(evaluation, 2);
        break;
    case DW_OP_skip:
        jump_if(evaluation, true);
        break;
    case DW_OP_bra:
        jump_if(evaluation, pop(evaluation));
        break;
    default:
        push(evaluation, compute(evaluation, opcode));
    }
}

enum step expression_evaluate(struct span expression, const uint64_t *first_value,
                              const struct register_file *registers, const struct stack_copy *stack,
                              uint64_t *ret)
{
    struct evaluation evaluation = {expression, cursor_over(expression, false), registers, stack};
    if (first_value)
        push(&evaluation, *first_value);
    for (unsigned steps = 0; cursor_left(&evaluation.code) && evaluation.result == STEP_DONE;
         steps++) {
        if (steps == MAX_EXPRESSION_STEPS)
            return STEP_FAILED;
        execute(&evaluation, cursor_u8(&evaluation.code));
    }
    *ret = pop(&evaluation);
    return evaluation.code.failed ? STEP_FAILED : evaluation.result;
}
