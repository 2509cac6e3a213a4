// The walk up a stack.
//
// Nearly every step needs only the stack pointer, the frame pointer and the return address, so a
// walk tracks no more than those. If a rule then asks for another register, the walk starts over
// and evaluates whole rows.
#include "unwind/unwinder.h"

#include "base/pages.h"
#include "unwind/evaluator.h"
#include "unwind/guesses.h"

#define PREFETCH_DISTANCE 768
#define SEARCHED_FOR_CALLERS (2 * KIB)

struct error *unwinder_create(const struct architecture *architecture, struct unwinder **ret)
{
    *ret = calloc(1, sizeof **ret);
    TRY_ALLOC(*ret);
    (*ret)->architecture = architecture;
    (*ret)->slots = (struct cache_slot *)first_cache_line((*ret)->memory);
    return NULL;
}

void unwinder_destroy(struct unwinder *unwinder)
{
    free(unwinder);
}

static enum step step_by_row(struct unwinding *walk, struct code_place place)
{
    const struct architecture *architecture = walk->architecture;
    struct register_file *registers = &walk->registers;
    struct cfi_row row;
    if (!unwind_tables_row(architecture, place, &row))
        return STEP_FAILED;
    uint64_t sp = registers->values[architecture->sp];
    if (walk->arrival.sp_is_lower_bound)
        registers->known &= ~register_bit(architecture->sp);
    enum step step = evaluate_row(architecture, &row, &walk->stack, registers);
    if (step != STEP_DONE)
        return step;
    // A handler may run on another stack, and longjmp() is caught in the act of changing stacks.
    bool may_jump = row.is_signal_frame || walk->arrival.is_exact;
    if (!register_is_known(registers, architecture->sp) ||
        (registers->values[architecture->sp] <= sp && !may_jump))
        return STEP_FAILED;
    walk->arrival = (struct arrival){.is_exact = row.is_signal_frame};
    return STEP_DONE;
}

static ALWAYS_INLINE enum step
step_to_caller(struct unwinding *walk, const struct code_place *place, const struct rule *rule)
{
    if (LIKELY(rule->kind <= RULE_FROM_FP)) {
        if (UNLIKELY(walk->tracks_all_registers) && rule->is_from_cfi &&
            !walk->arrival.sp_is_lower_bound)
            return step_by_row(walk, *place);
        return step_by_offsets(walk, rule);
    }
    if (rule->kind == RULE_OUTERMOST)
        return STEP_OUTERMOST;
    if (rule->kind == RULE_OTHER_STACK)
        return STEP_PAST_COPY;
    return rule->kind == RULE_GENERAL ? step_by_row(walk, *place)
                                      : step_without_cfi(walk, *place, rule);
}

static ALWAYS_INLINE void append_frame(struct chain_output *out, uint64_t address, uint64_t sp)
{
    if (out->stack_pointers)
        out->stack_pointers[out->count] = sp;
    out->entries[out->count++] = address;
}

// The copy has seldom stayed in the CPU's cache, and each load from it depends on the one before.
static ALWAYS_INLINE void prefetch_stack(struct unwinding *walk, uint64_t sp)
{
    size_t end = MINIMUM(sp - walk->stack.start + PREFETCH_DISTANCE, walk->stack.bytes.size);
    size_t at = MAXIMUM(walk->prefetched, end - MINIMUM(end, PREFETCH_DISTANCE));
    for (; at < end; at += CACHE_LINE)
        __builtin_prefetch(walk->stack.bytes.bytes + at);
    walk->prefetched = at;
}

// Whether the word there is a return address whose frame leads to another, or may.
static bool begins_chain_of_calls(const struct unwinding *walk, uint64_t slot)
{
    const struct architecture *architecture = walk->architecture;
    uint64_t address = 0;
    uint64_t fp = 0;
    if (!stack_read(&walk->stack, slot, &address) || !address ||
        !address_space_find(walk->space, address))
        return false;
    struct unwinding trial = *walk;
    struct code_place place = place_of(&trial, &address, false);
    if (call_before(walk->unwinder, place).kind < CALL_INDIRECT)
        return false;
    if (stack_read(&walk->stack, slot - WORD_SIZE, &fp))
        register_set(&trial.registers, architecture->fp, fp);
    enter_caller(&trial, address, slot + WORD_SIZE);
    trial.arrival.sp_is_lower_bound = !architecture->frame_record_is_topmost;
    struct rule rule = slot_of(walk->unwinder, &place)->rule;
    enum step step = step_to_caller(&trial, &place, &rule);
    if (step != STEP_DONE)
        return step == STEP_OUTERMOST || step == STEP_PAST_COPY;
    place = place_of(&trial, &trial.registers.values[architecture->pc], false);
    return call_before(walk->unwinder, place).kind >= CALL_INDIRECT;
}

// Whoever makes a stack puts a false return address beneath its first function: zero, or code that
// follows no call. But a wrong table also leads to such words, in the middle of a stack. The two
// differ in what lies beyond: there the true callers follow.
static enum step judge_false_return(const struct unwinding *walk, uint64_t sp)
{
    for (uint64_t slot = sp; slot - sp < SEARCHED_FOR_CALLERS; slot += WORD_SIZE)
        if (begins_chain_of_calls(walk, slot))
            return STEP_FAILED;
    return STEP_OUTERMOST;
}

// Of a walk that ended at its last entry, whose frame begins at `sp`. A planted address that is the
// start of a function gets the tables of the function before, which lead anywhere.
static enum step judge_end(struct unwinding *walk, const struct chain_output *out, uint64_t sp,
                           enum step step)
{
    if (out->count < 3)
        return step;
    uint64_t address = out->entries[out->count - 1];
    struct code_place place = place_of(walk, &address, false);
    struct rule rule = slot_of(walk->unwinder, &place)->rule;
    if (chain_is_marker(out->entries[out->count - 2]) && !rule.is_planted)
        return step;
    struct call call = call_before(walk->unwinder, place);
    if (call.kind != CALL_NONE || (rule.is_planted && !rule.is_doubtful))
        return step;
    return call.is_fibre_stub ? STEP_OUTERMOST : judge_false_return(walk, sp);
}

// Leaves room for the closing marker.
static enum step walk_stack(struct unwinding *walk, struct chain_output *out)
{
    uint64_t *pc = &walk->registers.values[walk->architecture->pc];
    enum step step = STEP_DONE;
    uint64_t last_sp = 0;
    while (step == STEP_DONE && (*pc >= walk->foreign.end || *pc < walk->foreign.start)) {
        uint64_t sp = walk->registers.values[walk->architecture->sp];
        prefetch_stack(walk, sp);
        bool is_exact = walk->arrival.is_exact;
        struct code_place place = place_of(walk, pc, is_exact);
        if (UNLIKELY(!place.binary && !is_exact) || UNLIKELY(chain_is_marker(*pc))) {
            step = *pc || walk->arrival.is_guessed ? STEP_FAILED : judge_false_return(walk, sp);
            break;
        }
        struct rule rule = slot_of(walk->unwinder, &place)->rule;
        if (UNLIKELY(walk->arrival.is_guessed) && !confirm_guess(walk, place, &rule)) {
            step = STEP_FAILED;
            break;
        }
        uint64_t address = *pc;
        step = step_to_caller(walk, &place, &rule);
        // No call precedes a trampoline either, so its address too is named as it stands.
        bool is_trampoline = rule.is_planted || (step == STEP_DONE && walk->arrival.is_exact);
        bool needs_marker = out->count > 1 && (is_exact || is_trampoline);
        if (UNLIKELY(out->count + needs_marker + 2 > out->capacity)) {
            step = STEP_PAST_COPY;
            break;
        }
        if (UNLIKELY(needs_marker))
            append_frame(out, PERF_CONTEXT_USER, sp);
        append_frame(out, address, sp);
        last_sp = sp;
        if (step == STEP_OUTERMOST && !rule.is_planted)
            return step;
    }
    return step == STEP_FAILED || step == STEP_OUTERMOST ? judge_end(walk, out, last_sp, step)
                                                         : step;
}

static ALWAYS_INLINE void load_registers(struct unwinder *unwinder, const struct sample *sample,
                                         const struct address_space *space, struct unwinding *ret)
{
    const struct architecture *architecture = unwinder->architecture;
    *ret = (struct unwinding){unwinder, architecture, space, .arrival.is_exact = true};
    struct cursor values = cursor_over(sample->user_registers.values, false);
    uint64_t mask = sample->event->attr.sample_regs_user;
    for (; mask && cursor_left(&values); mask &= mask - 1) {
        unsigned bit = (unsigned)__builtin_ctzll(mask);
        uint64_t value = cursor_u64(&values);
        if (bit < architecture->bit_count && architecture->number_of_bit[bit] != NOT_TRACKED)
            register_set(&ret->registers, architecture->number_of_bit[bit], value);
    }
}

static bool start_walk(struct unwinder *unwinder, const struct sample *sample,
                       const struct address_space *space, struct unwinding *ret)
{
    const struct architecture *architecture = unwinder->architecture;
    load_registers(unwinder, sample, space, ret);
    ret->stack = (struct stack_copy){ret->registers.values[architecture->sp], sample->user_stack};
    return register_is_known(&ret->registers, architecture->pc) &&
           register_is_known(&ret->registers, architecture->sp) &&
           !chain_is_marker(ret->registers.values[architecture->pc]);
}

size_t unwind_sample(struct unwinder *unwinder, const struct sample *sample,
                     const struct address_space *space, uint64_t *chain, uint64_t *stack_pointers,
                     size_t capacity)
{
    struct unwinding walk;
    if (!start_walk(unwinder, sample, space, &walk))
        return 0;
    struct chain_output out = {chain, stack_pointers, 0, capacity};
    append_frame(&out, PERF_CONTEXT_USER, walk.stack.start);
    enum step step = STEP_FAILED;
    if (sample->user_registers.abi == PERF_SAMPLE_REGS_ABI_64)
        step = walk_stack(&walk, &out);
    else
        append_frame(&out, walk.registers.values[walk.architecture->pc], walk.stack.start);
    if (step == STEP_LACKS_REGISTER && start_walk(unwinder, sample, space, &walk)) {
        walk.tracks_all_registers = true;
        out.count = 1;
        step = walk_stack(&walk, &out);
    }
    chain[out.count] = step == STEP_OUTERMOST   ? CHAIN_END_COMPLETE
                       : step == STEP_PAST_COPY ? CHAIN_END_CUT
                                                : CHAIN_END_BROKEN;
    return out.count + 1;
}

bool unwind_begin(struct unwinder *unwinder, const struct sample *sample,
                  struct unwind_position *ret)
{
    struct unwinding walk;
    bool has_started = start_walk(unwinder, sample, NULL, &walk);
    *ret = (struct unwind_position){walk.registers, walk.stack, true};
    return has_started && sample->user_registers.abi == PERF_SAMPLE_REGS_ABI_64;
}

enum step unwind_until(struct unwinder *unwinder, const struct address_space *space,
                       struct offset_range foreign, struct unwind_position *position,
                       struct chain_output *out)
{
    size_t count = out->count;
    for (bool tracks_all_registers = false;; tracks_all_registers = true) {
        struct unwinding walk = {
            .unwinder = unwinder,
            .architecture = unwinder->architecture,
            .space = space,
            .stack = position->stack,
            .registers = position->registers,
            .tracks_all_registers = tracks_all_registers,
            .arrival = {.is_exact = position->is_exact, .is_guessed = !position->is_exact},
            .foreign = foreign,
        };
        out->count = count;
        enum step step = walk_stack(&walk, out);
        if (step != STEP_LACKS_REGISTER || tracks_all_registers) {
            position->registers = walk.registers;
            position->is_exact = walk.arrival.is_exact;
            return step;
        }
    }
}

// The kernel's chain is the sampled address, then the return address of each frame record. A
// function that has no record just then, such as a leaf, has its return address only in the link
// register, so its caller is missing. Anywhere else that register repeats the first record, or is
// stale: it is what a finished call left behind, and points into the sampled function itself.
//
// The rule of the sampled place settles it if the return address was never saved. In a prologue or
// an epilogue, or without tables, the link must be in another binary or follow a direct call of the
// sampled function. A reader that lacks the binary has only names, and takes any link that leads
// out of the function.
static bool link_is_caller(struct unwinder *unwinder, struct code_place sampled,
                           struct code_place link)
{
    struct rule rule = slot_of(unwinder, &sampled)->rule;
    struct call call = call_before(unwinder, link);
    bool has_offsets = rule.kind <= RULE_FROM_FP || rule.kind == RULE_TRACED_FROM_SP;
    if (rule.kind == RULE_LEAF || (has_offsets && rule.return_offset == NOT_SAVED))
        return rule.is_from_cfi || call.kind != CALL_NONE;
    // Code that a runtime generates jumps from function to function within one frame.
    if (rule.kind == RULE_OUTERMOST || call.kind == CALL_NONE ||
        sampled.binary->kind == BINARY_JIT || link.binary->kind == BINARY_JIT)
        return false;
    if (link.binary != sampled.binary)
        return true;
    const struct symbol *function = binary_find_symbol(sampled.binary, sampled.offset, 0);
    if (!function || link.offset - 1 - function->offset < function->size)
        return false;
    return call.kind == CALL_UNREADABLE ||
           (call.kind == CALL_DIRECT && link.offset + call.distance == function->offset);
}

size_t unwind_add_missing_caller(struct unwinder *unwinder, const struct sample *sample,
                                 struct span user_frames, const struct address_space *space,
                                 uint64_t *chain, size_t capacity)
{
    const struct architecture *architecture = unwinder->architecture;
    if (!architecture->has_link_register || sample->user_registers.abi != PERF_SAMPLE_REGS_ABI_64)
        return 0;
    struct unwinding walk;
    load_registers(unwinder, sample, space, &walk);
    uint64_t pc = span_u64(user_frames, 1);
    uint64_t link = walk.registers.values[architecture->link];
    struct code_place sampled = place_of(&walk, &pc, true);
    struct code_place linked = place_of(&walk, &link, false);
    if (!sampled.binary || !linked.binary || link == span_u64(user_frames, 2) ||
        !register_is_known(&walk.registers, architecture->link) ||
        !link_is_caller(unwinder, sampled, linked))
        return 0;
    struct chain_output out = {chain, NULL, 0, capacity};
    for (size_t i = 0; i < user_frames.size / WORD_SIZE && out.count < capacity; i++) {
        append_frame(&out, span_u64(user_frames, i), 0);
        if (i == 1)
            append_frame(&out, link, 0);
    }
    return out.count;
}

uint64_t unwind_native_link_register(void)
{
#ifdef __aarch64__
    return register_bit(architecture_aarch64.link);
#else
    return 0;
#endif
}
