// Call frame information, from the bytes of its sections to the caller's registers.
// An input is a byte of flags, the size of .eh_frame_hdr in one byte, that section, and the frames.
#include "harness.h"
#include "unwind/evaluator.h"
#include "unwind/expression.h"

#define STACK_START 0x7000
#define STACK_WORDS 128
#define FRAMES_ADDRESS 0x2000
#define SEARCH_ADDRESS 0x1f00
#define CODE_ADDRESS 0x1000
#define CODE_SIZE 32

enum flag {
    FLAG_AARCH64 = 1,
    FLAG_DEBUG_FRAME = 2,
    FLAG_FEW_REGISTERS = 4,
};

static struct register_file make_registers(const struct architecture *architecture, uint8_t flags)
{
    struct register_file registers = {0};
    for (unsigned number = 0; number <= architecture->pc; number++)
        if (!(flags & FLAG_FEW_REGISTERS) || number == architecture->sp)
            register_set(&registers, number, STACK_START + number * WORD_SIZE);
    return registers;
}

static void examine_as_code(const struct architecture *architecture, struct span bytes)
{
    struct cursor code = cursor_over(bytes, false);
    struct code_site site = {.into_plt = cursor_u8(&code), .prologue = bytes};
    site.is_exact = bytes.size & 1;
    site.is_in_plt = bytes.size & 2;
    site.before = cursor_span(&code, MINIMUM(cursor_left(&code) / 2, CODE_WINDOW_SIZE));
    site.after = cursor_span(&code, MINIMUM(cursor_left(&code), CODE_WINDOW_SIZE));
    architecture->guess_rule(&site);
    architecture->call_before(site.before);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct cursor input = cursor_over((struct span){bytes, size}, false);
    uint8_t flags = cursor_u8(&input);
    const struct architecture *architecture =
        flags & FLAG_AARCH64 ? &architecture_aarch64 : &architecture_x86_64;
    struct cfi_sections sections = {
        .frames_address = FRAMES_ADDRESS,
        .search_address = SEARCH_ADDRESS,
        .is_debug_frame = flags & FLAG_DEBUG_FRAME,
    };
    sections.search = cursor_span(&input, cursor_u8(&input));
    sections.frames = cursor_rest(&input);

    uint64_t words[STACK_WORDS];
    for (size_t i = 0; i < STACK_WORDS; i++)
        words[i] = STACK_START + (i + 1) * WORD_SIZE;
    struct stack_copy stack = {STACK_START, {(const uint8_t *)words, sizeof words}};
    const struct register_file start = make_registers(architecture, flags);

    uint64_t value = 0;
    enum step step = expression_evaluate(sections.frames, NULL, &start, &stack, &value);
    FUZZ_REQUIRE(step != STEP_OUTERMOST);
    examine_as_code(architecture, sections.frames);

    SCOPED(cfi_table_free) struct cfi_table table = {0};
    if (!fuzz_succeeded(cfi_table_init(&table, &sections)))
        return 0;
    for (uint64_t address = CODE_ADDRESS; address < CODE_ADDRESS + CODE_SIZE; address += 3) {
        struct cfi_entry entry;
        struct cfi_row row;
        if (!cfi_table_find(&table, address, &entry) || !cfi_row_at(&entry, address, &row))
            continue;
        struct register_file registers = start;
        if (evaluate_row(architecture, &row, &stack, &registers) == STEP_DONE)
            FUZZ_REQUIRE(register_is_known(&registers, architecture->pc));
        else
            FUZZ_REQUIRE(memcmp(&registers, &start, sizeof start) == 0);
    }
    return 0;
}
