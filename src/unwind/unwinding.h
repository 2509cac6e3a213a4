// The state of one walk up a stack, and the steps that all ways of finding a caller share.
#pragma once

#include "unwind/tables.h"

#define CACHE_SLOTS (1 << 15)

// Keyed by binary, so that processes share the entries and a new mapping disturbs none.
struct cache_slot {
    uint64_t place_key;
    uint32_t binary_key; // 0 marks a free slot.
    struct rule rule;
    struct call call;
};
_Static_assert(sizeof(struct cache_slot) == 32, "two to a cache line");

struct unwinder {
    const struct architecture *architecture;
    struct cache_slot *slots; // Aligned by hand, since calloc() leaves untouched what is not used.
    uint8_t memory[CACHE_SLOTS * sizeof(struct cache_slot) + CACHE_LINE];
};

// How the present frame was reached. All false is an ordinary return, by call frame information.
struct arrival {
    bool is_exact; // It was sampled or interrupted, rather than returned to.
    bool is_guessed;
    bool by_frame_pointer;
    bool by_borrowed_frame; // Through the frame pointer of a function that set up none.
    bool by_untraceable_frame;
    bool sp_is_lower_bound; // The frame below may have held more than its frame record.
};

struct unwinding {
    struct unwinder *unwinder;
    const struct architecture *architecture;
    const struct address_space *space;
    const struct mapping *mapping; // The one found last, or NULL.
    struct stack_copy stack;
    size_t prefetched; // Bytes of the copy.
    struct register_file registers;
    bool tracks_all_registers;

    struct arrival arrival;
    struct offset_range foreign; // The walk stops short of code that lies there.
};

// Of two slots that share a cache line, the first is for the last return address that was new. A
// sampled address seldom comes again, so it takes the second. The place comes in parts: each step
// would otherwise copy the whole, and stall on that.
static __attribute__((noinline, unused)) struct cache_slot *
fill_slot(const struct unwinder *unwinder, struct cache_slot *pair, struct cache_slot key,
          struct binary *binary, uint64_t offset, bool is_exact)
{
    key.rule =
        unwind_tables_rule(unwinder->architecture, (struct code_place){binary, offset, is_exact});
    if (!is_exact)
        pair[1] = pair[0];
    pair[is_exact] = key;
    return &pair[is_exact];
}

// It is valid until the next call.
static ALWAYS_INLINE struct cache_slot *slot_of(struct unwinder *unwinder,
                                                const struct code_place *place)
{
    // All code that has no file goes by one rule.
    bool is_generated = !place->binary || place->binary->kind == BINARY_JIT;
    uint32_t binary_key = is_generated ? UINT32_MAX : place->binary->id + 1;
    uint64_t place_key = is_generated ? !place->binary : place->offset << 1 | place->is_exact;
    struct cache_slot *pair =
        &unwinder->slots[hash_pair(binary_key, place_key) % (CACHE_SLOTS / 2) * 2];
    struct cache_slot *slot = &pair[pair->place_key != place_key || pair->binary_key != binary_key];
    if (LIKELY(slot->place_key == place_key && slot->binary_key == binary_key))
        return slot;
    return fill_slot(unwinder, pair, (struct cache_slot){place_key, binary_key}, place->binary,
                     place->offset, place->is_exact);
}

static inline struct call call_before(struct unwinder *unwinder, struct code_place place)
{
    struct cache_slot *slot = slot_of(unwinder, &place);
    if (slot->call.kind == CALL_UNEXAMINED)
        slot->call = unwind_tables_call_before(unwinder->architecture, place);
    return slot->call;
}

static ALWAYS_INLINE const struct mapping *code_mapping(struct unwinding *walk, uint64_t address)
{
    const struct mapping *mapping = walk->mapping;
    if (mapping && address >= mapping->start && address < mapping->end)
        return mapping;
    mapping = address_space_find(walk->space, address);
    if (!mapping || !mapping->is_executable)
        return NULL;
    walk->mapping = mapping;
    return mapping;
}

// The slow ways in which a return address may still lead to code.
static inline const struct mapping *mapping_of_odd_return(struct unwinding *walk, uint64_t *address)
{
    for (const uint8_t *width = walk->architecture->address_widths; *width; width++) {
        uint64_t stripped = *address & (register_bit(*width) - 1);
        const struct mapping *mapping = code_mapping(walk, stripped);
        if (mapping) {
            *address = stripped;
            return mapping;
        }
    }
    // The last instruction of a mapping may be a call that never returns.
    return code_mapping(walk, *address - 1);
}

// Strips any signature from `address`.
static ALWAYS_INLINE struct code_place place_of(struct unwinding *walk, uint64_t *address,
                                                bool is_exact)
{
    const struct mapping *mapping = code_mapping(walk, *address);
    if (UNLIKELY(!mapping && !is_exact))
        mapping = mapping_of_odd_return(walk, address);
    if (UNLIKELY(!mapping))
        return (struct code_place){.is_exact = is_exact};
    return (struct code_place){mapping->binary, *address - mapping->bias, is_exact};
}

static ALWAYS_INLINE void enter_caller(struct unwinding *walk, uint64_t pc, uint64_t sp)
{
    const struct architecture *architecture = walk->architecture;
    walk->registers.known &= register_bit(architecture->fp);
    register_set(&walk->registers, architecture->pc, pc);
    register_set(&walk->registers, architecture->sp, sp);
    walk->arrival = (struct arrival){0};
}

static ALWAYS_INLINE enum step step_by_offsets(struct unwinding *walk, const struct rule *rule)
{
    const struct architecture *architecture = walk->architecture;
    struct register_file *registers = &walk->registers;
    unsigned base = rule->kind == RULE_FROM_SP ? architecture->sp : architecture->fp;
    uint64_t offset = rule->cfa_offset;
    if (UNLIKELY(walk->arrival.sp_is_lower_bound && rule->kind == RULE_FROM_SP)) {
        // Only a frame record can stand in for the stack pointer.
        if (rule->return_offset != rule->fp_offset + WORD_SIZE)
            return STEP_FAILED;
        base = architecture->fp;
        offset = -rule->fp_offset;
    }
    if (UNLIKELY(!register_is_known(registers, base)))
        return STEP_LACKS_REGISTER;
    uint64_t cfa = registers->values[base] + offset;
    uint64_t sp = registers->values[architecture->sp];
    if (UNLIKELY(cfa <= sp) && (cfa < sp || !walk->arrival.is_exact))
        return STEP_FAILED;

    // In an epilogue a rule may still name a slot that has been popped into its register.
    uint64_t return_address = 0;
    if (LIKELY(rule->return_offset != NOT_SAVED && cfa + rule->return_offset >= sp)) {
        if (!stack_read(&walk->stack, cfa + rule->return_offset, &return_address))
            return STEP_PAST_COPY;
    } else if (architecture->has_link_register &&
               register_is_known(registers, architecture->link)) {
        return_address = registers->values[architecture->link];
    } else {
        return STEP_FAILED;
    }
    if (rule->fp_offset != NOT_SAVED && cfa + rule->fp_offset >= walk->stack.start) {
        uint64_t fp = 0;
        if (!stack_read(&walk->stack, cfa + rule->fp_offset, &fp))
            return STEP_PAST_COPY;
        register_set(registers, architecture->fp, fp);
    }
    enter_caller(walk, return_address, cfa);
    if (UNLIKELY(!rule->is_from_cfi))
        walk->arrival =
            (struct arrival){.is_guessed = true, .by_untraceable_frame = rule->is_untraceable};
    return STEP_DONE;
}
