#include "unwind/guesses.h"

#include "symbols/elf/image.h"

// A frame pointer that is further than this above the stack pointer is some other value.
#define LARGEST_FRAME (8 * MIB)
#define LARGEST_FIRST_FRAME 128

// A function that has not touched the stack is known by a return address whose call leads to it.
static bool step_out_of_leaf(struct unwinding *walk, const struct rule *rule)
{
    const struct architecture *architecture = walk->architecture;
    const struct register_file *registers = &walk->registers;
    if (!walk->arrival.is_exact || rule->into_function == UNKNOWN_FUNCTION)
        return false;
    uint64_t sp = registers->values[architecture->sp];
    uint64_t return_address = 0;
    if (architecture->has_link_register) {
        return_address = registers->values[architecture->link];
        uint64_t saved = 0;
        if (rule->kind == RULE_FRAME_POINTER &&
            stack_read(&walk->stack, registers->values[architecture->fp] + WORD_SIZE, &saved) &&
            saved == return_address)
            return false;
    } else {
        if (!stack_read(&walk->stack, sp, &return_address))
            return false;
        sp += WORD_SIZE;
    }
    struct code_place caller = place_of(walk, &return_address, false);
    struct call call = call_before(walk->unwinder, caller);
    uint64_t function = registers->values[architecture->pc] - rule->into_function;
    if (call.kind != CALL_DIRECT || return_address + call.distance != function)
        return false;
    // A function that has called itself keeps that link after the call has returned.
    if (architecture->has_link_register &&
        slot_of(walk->unwinder, &caller)->rule.into_function == -(int64_t)call.distance)
        return false;
    enter_caller(walk, return_address, sp);
    walk->arrival.sp_is_lower_bound = architecture->has_link_register;
    walk->arrival.by_untraceable_frame = rule->is_untraceable;
    return true;
}

static bool may_be_frame_pointer(uint64_t value, uint64_t sp)
{
    return value % WORD_SIZE == 0 && value - sp < LARGEST_FRAME;
}

static enum step step_by_frame_pointer(struct unwinding *walk, const struct rule *rule)
{
    const struct architecture *architecture = walk->architecture;
    struct register_file *registers = &walk->registers;
    if (!register_is_known(registers, architecture->fp))
        return STEP_FAILED;
    uint64_t fp = registers->values[architecture->fp];
    if (!fp && walk->arrival.by_frame_pointer)
        return STEP_OUTERMOST;
    if (!may_be_frame_pointer(fp, registers->values[architecture->sp]))
        return STEP_FAILED;

    uint64_t sp = fp + 2 * WORD_SIZE;
    uint64_t caller_fp = 0;
    uint64_t return_address = 0;
    if (!stack_read(&walk->stack, fp, &caller_fp) ||
        !stack_read(&walk->stack, fp + WORD_SIZE, &return_address))
        return STEP_PAST_COPY;
    if (rule->is_doubtful && !may_be_frame_pointer(caller_fp, sp) &&
        (caller_fp || !walk->arrival.by_frame_pointer))
        return STEP_FAILED;
    register_set(registers, architecture->fp, caller_fp);
    enter_caller(walk, return_address, sp);
    walk->arrival = (struct arrival){
        .is_guessed = true,
        .by_frame_pointer = true,
        .by_borrowed_frame = rule->kind == RULE_NO_FRAME,
        .by_untraceable_frame = rule->is_untraceable,
        .sp_is_lower_bound = !architecture->frame_record_is_topmost,
    };
    return STEP_DONE;
}

// On x86-64, most of CPython's trampolines keep no frame pointer. They move the stack pointer by
// one word, to align it, and call the evaluator. So generated code is one of them if the word that
// would then be its return address follows a call in CPython.
static bool step_out_of_python_trampoline(struct unwinding *walk)
{
    const struct architecture *architecture = walk->architecture;
    const uint64_t *values = walk->registers.values;
    uint64_t slot = values[architecture->sp] | WORD_SIZE;
    uint64_t return_address = 0;
    if (architecture->has_link_register || walk->arrival.is_guessed ||
        values[architecture->fp] == values[architecture->sp] ||
        !stack_read(&walk->stack, slot, &return_address))
        return false;
    struct code_place caller = place_of(walk, &return_address, false);
    if (!caller.binary || caller.binary->kind != BINARY_FILE ||
        call_before(walk->unwinder, caller).kind == CALL_NONE)
        return false;
    const struct elf_image *image = binary_image(caller.binary);
    if (!image || !elf_image_section(image, ".PyRuntime"))
        return false;
    enter_caller(walk, return_address, slot + WORD_SIZE);
    return true;
}

bool confirm_guess(struct unwinding *walk, struct code_place place, const struct rule *rule)
{
    if ((rule->is_planted && !rule->is_doubtful) || rule->kind == RULE_SIGNAL_RETURN)
        return true;
    // An interpreter's handlers run in the interpreter's frame, among other code without tables.
    // Amid compiled code, a function without a frame would have its caller skipped.
    if (walk->arrival.by_borrowed_frame && rule->is_from_cfi)
        return false;
    // Runtimes that start their own threads plant the outermost address without a call.
    if (walk->arrival.by_frame_pointer && !walk->registers.values[walk->architecture->fp])
        return true;
    return call_before(walk->unwinder, place).kind != CALL_NONE;
}

// Whether the walk has just come to a return address that it may believe.
static bool confirm_arrival(struct unwinding *walk)
{
    uint64_t pc = walk->registers.values[walk->architecture->pc];
    struct code_place place = place_of(walk, &pc, false);
    struct rule rule = slot_of(walk->unwinder, &place)->rule;
    return place.binary && confirm_guess(walk, place, &rule);
}

// Hand-written code can mislead the tracer. Frame pointers are then still worth a try.
static enum step step_by_traced_rule(struct unwinding *walk, struct rule rule)
{
    struct register_file registers = walk->registers;
    struct arrival arrival = walk->arrival;
    rule.kind = rule.kind == RULE_TRACED_FROM_SP ? RULE_FROM_SP : RULE_FROM_FP;
    enum step step = arrival.by_untraceable_frame && rule.kind == RULE_FROM_SP
                         ? STEP_FAILED
                         : step_by_offsets(walk, &rule);
    if (step == STEP_PAST_COPY || (step == STEP_DONE && confirm_arrival(walk)))
        return step;
    walk->registers = registers;
    walk->arrival = arrival;
    rule.is_untraceable = !arrival.by_untraceable_frame;
    rule.kind = rule.is_doubtful ? RULE_NO_FRAME : RULE_FRAME_POINTER;
    return step_by_frame_pointer(walk, &rule);
}

// The functions in which a C library begins a thread or a program never return, and have small
// frames. One is known by the nearest return address on the stack, if that is the very first.
static bool step_to_thread_start(struct unwinding *walk)
{
    uint64_t sp = walk->registers.values[walk->architecture->sp];
    uint64_t word = 0;
    for (uint64_t at = sp; at - sp < LARGEST_FIRST_FRAME && stack_read(&walk->stack, at, &word);
         at += WORD_SIZE) {
        struct code_place place = place_of(walk, &word, false);
        if (!place.binary || call_before(walk->unwinder, place).kind == CALL_NONE)
            continue;
        if (slot_of(walk->unwinder, &place)->rule.kind != RULE_OUTERMOST)
            return false;
        enter_caller(walk, word, at + WORD_SIZE);
        return true;
    }
    return false;
}

// Then the ways out that need no frame pointer could not be tried, so a bad one proves nothing.
static bool copy_ends_here(const struct unwinding *walk)
{
    uint64_t sp = walk->registers.values[walk->architecture->sp];
    return !stack_read(&walk->stack, sp | WORD_SIZE, &(uint64_t){0});
}

enum step step_without_cfi(struct unwinding *walk, struct code_place place, const struct rule *rule)
{
    if (rule->kind <= RULE_TRACED_FROM_FP)
        return step_by_traced_rule(walk, *rule);
    if (rule->kind == RULE_ENDLESS && step_to_thread_start(walk))
        return STEP_DONE;
    if (place.binary && place.binary->kind == BINARY_JIT && step_out_of_python_trampoline(walk))
        return STEP_DONE;
    if (rule->kind == RULE_SIGNAL_RETURN) {
        enum step step = walk->architecture->restore_signal_context(&walk->stack, &walk->registers);
        if (step == STEP_DONE)
            walk->arrival = (struct arrival){.is_exact = true};
        if (step != STEP_FAILED)
            return step;
    }
    if (rule->kind == RULE_LEAF && register_is_known(&walk->registers, walk->architecture->link)) {
        const uint64_t *values = walk->registers.values;
        enter_caller(walk, values[walk->architecture->link], values[walk->architecture->sp]);
        walk->arrival = (struct arrival){.is_guessed = true, .sp_is_lower_bound = true};
        return STEP_DONE;
    }
    enum step step = step_out_of_leaf(walk, rule) ? STEP_DONE : step_by_frame_pointer(walk, rule);
    return step == STEP_FAILED && copy_ends_here(walk) ? STEP_PAST_COPY : step;
}
