// From an offset to its symbol: through the recording's own names first, and then the binary's.
#include "symbols/binary_private.h"

struct answer {
    const struct symbol *symbol;
    struct margins margins;
};

// A function may be found in several ways, and has one symbol. The caller holds the lock.
static struct error *intern_locked(struct binary_state *state, const struct code_range *range,
                                   const struct symbol **ret)
{
    struct symbol_identity identity = {range->start, range->size, range->name};
    struct symbol **known = known_symbols_insert(&state->symbols, identity, NULL);
    TRY_ALLOC(known);
    if (!*known) {
        *known = ARENA_NEW(&state->arena, struct symbol, 1);
        TRY_ALLOC(*known);
        **known = (struct symbol){range->start, range->size, range->name};
    }
    *ret = *known;
    return NULL;
}

// The range's name lasts as long as the binary, or is NULL.
static struct error *intern(struct binary_state *state, struct code_range range,
                            const struct symbol **ret)
{
    LOCK_SCOPE(&state->lock);
    if (range.name && strnlen(range.name, MAX_NAME_SIZE + 1) > MAX_NAME_SIZE)
        TRY_ALLOC(range.name = arena_text(&state->arena, range.name, MAX_NAME_SIZE));
    return range.name ? intern_locked(state, &range, ret) : NULL;
}

static struct error *intern_entry(struct binary_state *state, const struct table_entry *entry,
                                  uint64_t shift, const struct symbol **ret)
{
    return intern(state, (struct code_range){entry->address - shift, entry->size, 0, entry->name},
                  ret);
}

static struct error *load_stubs(struct binary_state *state)
{
    return plt_read(state->image, state->table, &state->stub_names, &state->stubs);
}

static struct error *find_stub(struct binary_state *state, uint64_t offset, uint64_t address,
                               struct answer *ret)
{
    if (!stub_sections_hold(&state->stub_sections, address, &ret->margins))
        return NULL;
    binary_run_step(state, STEP_STUBS, load_stubs);
    const struct table_entry *entry = NULL;
    TRY(symbol_table_find(&state->stubs, address, &ret->margins, &entry));
    return entry ? intern_entry(state, entry, address - offset, &ret->symbol) : NULL;
}

static bool address_in_file(const struct elf_image *image, uint64_t offset, struct margins *margins,
                            uint64_t *ret)
{
    for (size_t i = 0; i < image->segment_count; i++) {
        const struct elf_segment *segment = &image->segments[i];
        if (segment->type == PT_LOAD) {
            margins_stop_at(margins, offset, segment->offset);
            margins_stop_at(margins, offset, segment->offset + segment->file_size);
        }
    }
    if (!image->segment_count)
        *margins = (struct margins){0};
    return elf_image_address_of(image, offset, ret);
}

static struct error *find_in_table(struct binary_state *state, uint64_t offset, struct answer *ret)
{
    binary_load_table(state);
    ret->margins = NO_BOUNDS;
    uint64_t address = offset + state->shift;
    if (!state->table ||
        (state->layout && !address_in_file(state->layout, offset, &ret->margins, &address)))
        return NULL;
    margins_stop_at(&ret->margins, address, 0);
    ret->margins.after = MINIMUM(ret->margins.after, UINT64_MAX - address);
    const struct table_entry *entry = NULL;
    TRY(symbol_table_find(state->table, address, &ret->margins, &entry));
    if (!entry)
        return find_stub(state, offset, address, ret);
    // In a table that modules share, it may belong to the module before.
    if (address - entry->address > offset)
        return NULL;
    _Atomic(const struct symbol *) *known =
        &state->entry_symbols[entry - state->table->entries.items];
    ret->symbol = atomic_load_explicit(known, memory_order_acquire);
    // Only a malformed file puts one address at two offsets.
    if (ret->symbol && ret->symbol->offset == offset - (address - entry->address))
        return NULL;
    TRY(intern_entry(state, entry, address - offset, &ret->symbol));
    atomic_store_explicit(known, ret->symbol, memory_order_release);
    return NULL;
}

static struct error *find_stored(struct binary_state *state, uint64_t offset, uint64_t time,
                                 struct answer *ret)
{
    LOCK_SCOPE(&state->lock);
    struct code_range *range = code_history_find(&state->stored, offset, time);
    if (!range)
        return NULL;
    if (!range->symbol)
        TRY(intern_locked(state, range, &range->symbol));
    ret->symbol = range->symbol;
    if (!range->encloses_others && !state->jit)
        ret->margins =
            (struct margins){offset - range->start, range->start + range->size - offset - 1};
    return NULL;
}

static struct code_range find_embedded(struct binary_state *state, uint64_t offset)
{
    struct embedded_symbols *embedded = state->owner->embedded;
    struct code_range range =
        embedded_symbols_find(embedded, state->key.path, offset, binary_facts(state).code_offset);
    if (range.name || state->key.kind != BINARY_MODULE)
        return range;
    // Where they came from kallsyms, a module's symbols are among the kernel's.
    uint64_t start = state->key.instance;
    range = embedded_symbols_find(embedded, KERNEL_NAME, start + offset, 0);
    if (range.start < start)
        return (struct code_range){0};
    range.start -= start;
    return range;
}

// Whether the recording, now or later, can have no name for the binary that its table lacks.
static bool is_table_final(struct binary_state *state)
{
    if (embedded_symbols_exist(state->owner->embedded) || state->key.kind == BINARY_KSYMBOL)
        return false;
    return !atomic_load(&state->owner->has_names_notes) ||
           (state->status == BINARY_STRIPPED && binary_facts(state).is_stripped);
}

static struct error *find(struct binary_state *state, uint64_t offset, uint64_t time,
                          struct answer *ret)
{
    if (binary_is_overridden(state)) {
        TRY(find_in_table(state, offset, ret));
        if (state->table)
            return NULL;
        ret->margins = (struct margins){0};
    }
    if (atomic_load(&state->has_stored))
        TRY(find_stored(state, offset, time, ret));
    if (!ret->symbol && embedded_symbols_exist(state->owner->embedded))
        TRY(intern(state, find_embedded(state, offset), &ret->symbol));
    if (ret->symbol)
        return NULL;
    if (state->jit) {
        struct code_range range;
        TRY(jit_code_find(state->jit, offset, time, &range));
        return intern(state, range, &ret->symbol);
    }
    TRY(find_in_table(state, offset, ret));
    if (!is_table_final(state))
        ret->margins = (struct margins){0};
    return NULL;
}

const struct symbol *binary_find_symbol_around(struct binary *binary, uint64_t offset,
                                               uint64_t time, struct offset_range *ret)
{
    struct answer answer = {0};
    if (!binary_survives(state_of(binary), find(state_of(binary), offset, time, &answer)))
        answer = (struct answer){0};
    uint64_t room = UINT64_MAX - offset;
    ret->start = offset - MINIMUM(answer.margins.before, offset);
    ret->end = answer.margins.after < room ? offset + answer.margins.after + 1 : UINT64_MAX;
    return answer.symbol;
}

const struct symbol *binary_find_symbol(struct binary *binary, uint64_t offset, uint64_t time)
{
    struct offset_range around;
    return binary_find_symbol_around(binary, offset, time, &around);
}
