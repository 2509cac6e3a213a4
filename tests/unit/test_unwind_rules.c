// Expressions and call frame instructions that compilers seldom write, and malformed ones.
#include <dwarf.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "unwind/evaluator.h"
#include "unwind/expression.h"

#define BYTES(...) ((struct span){(const uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__})})

enum {
    RBX = 3,
    RDI = 5,
    RBP,
    RSP,
    RIP = 16,
};

#define STACK_START 0x7000
#define CODE_START 0x1000

static const uint64_t words[] = {0x1111, 0x2222, 0x3333, 0x8877665544332211};
static const struct stack_copy stack = {STACK_START, {(const uint8_t *)words, sizeof words}};

static struct register_file sampled_registers(void)
{
    struct register_file registers = {0};
    register_set(&registers, RSP, STACK_START);
    register_set(&registers, RBP, 0xbbbb);
    register_set(&registers, RDI, 0xdddd);
    register_set(&registers, RIP, CODE_START);
    return registers;
}

static void test_expressions(void **state)
{
    (void)state;
    const struct {
        struct span code;
        int64_t value;
    } cases[] = {
        {BYTES(DW_OP_breg7, 8, DW_OP_deref), 0x2222},
        {BYTES(DW_OP_bregx, RSP, 25, DW_OP_deref_size, 2), 0x3322},
        {BYTES(DW_OP_breg7, 0x78), STACK_START - 8},
        {BYTES(DW_OP_consts, 0x80, 0x7f), -128},
        {BYTES(DW_OP_const2s, 0xfe, 0xff, DW_OP_abs), 2},
        {BYTES(DW_OP_const1s, 0xf9, DW_OP_lit2, DW_OP_div), -3},
        {BYTES(DW_OP_lit1, DW_OP_const1u, 63, DW_OP_shl, DW_OP_const1s, 0xff, DW_OP_div),
         INT64_MIN},
        {BYTES(DW_OP_const1s, 0xf0, DW_OP_const1u, 200, DW_OP_shra), -1},
        {BYTES(DW_OP_const1s, 0xff, DW_OP_lit0, DW_OP_lt), 1},
        {BYTES(DW_OP_lit1, DW_OP_lit5, DW_OP_swap, DW_OP_minus), 4},
        {BYTES(DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot, DW_OP_pick, 2), 3},
        {BYTES(DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot), 2},
        {BYTES(DW_OP_lit7, DW_OP_lit1, DW_OP_bra, 1, 0, DW_OP_lit9), 7},
        {BYTES(DW_OP_lit7, DW_OP_lit0, DW_OP_bra, 1, 0, DW_OP_lit9), 9},
    };
    struct register_file registers = sampled_registers();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint64_t value = 0;
        assert_int_equal(expression_evaluate(cases[i].code, NULL, &registers, &stack, &value),
                         STEP_DONE);
        assert_int_equal(value, cases[i].value);
    }
}

static void test_expressions_that_fail(void **state)
{
    (void)state;
    const struct {
        struct span code;
        enum step step;
    } cases[] = {
        {BYTES(DW_OP_breg7, 25, DW_OP_deref), STEP_PAST_COPY},
        {BYTES(DW_OP_breg7, 0x78, DW_OP_deref), STEP_PAST_COPY},
        {BYTES(DW_OP_breg3, 0), STEP_LACKS_REGISTER},
        {BYTES(DW_OP_bregx, 0xff, 0x7f, 0), STEP_LACKS_REGISTER},
        {BYTES(DW_OP_lit1, DW_OP_plus), STEP_FAILED},
        {BYTES(DW_OP_lit1, DW_OP_lit0, DW_OP_mod), STEP_FAILED},
        {BYTES(DW_OP_const4u, 1), STEP_FAILED},
        {BYTES(DW_OP_lit1, DW_OP_skip, 9, 0), STEP_FAILED},
        {BYTES(DW_OP_lit1, DW_OP_skip, 0xfd, 0xff), STEP_FAILED}, // It never ends.
        {BYTES(DW_OP_lit1, DW_OP_skip, 0xfc, 0xff), STEP_FAILED}, // It pushes for ever.
        {BYTES(DW_OP_lit1, DW_OP_lit1, DW_OP_call2), STEP_FAILED},
    };
    struct register_file registers = sampled_registers();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint64_t value = 0;
        assert_int_equal(expression_evaluate(cases[i].code, NULL, &registers, &stack, &value),
                         cases[i].step);
    }
}

static enum step step_from(struct span instructions, uint64_t distance, struct register_file *ret)
{
    struct cfi_entry entry = {
        .start = CODE_START,
        .initial_instructions = BYTES(DW_CFA_def_cfa, RSP, 8, DW_CFA_offset | RIP, 1),
        .instructions = instructions,
        .code_alignment = 1,
        .data_alignment = -WORD_SIZE,
        .return_column = RIP,
    };
    struct cfi_row row;
    *ret = sampled_registers();
    if (!cfi_row_at(&entry, CODE_START + distance, &row))
        return STEP_FAILED;
    return evaluate_row(&architecture_x86_64, &row, &stack, ret);
}

static void test_each_address_gets_its_row(void **state)
{
    (void)state;
    struct span instructions =
        BYTES(DW_CFA_advance_loc | 1, DW_CFA_def_cfa_offset, 16, DW_CFA_offset | RBP, 2,
              DW_CFA_advance_loc | 1, DW_CFA_remember_state, DW_CFA_def_cfa_offset, 8,
              DW_CFA_advance_loc1, 1, DW_CFA_restore_state, DW_CFA_advance_loc2, 1, 0,
              DW_CFA_restore | RBP, DW_CFA_def_cfa_offset_sf, 0x7d);
    // In the third row the frame pointer has been popped, though its slot is still named.
    const uint64_t expected[][3] = {
        {0x1111, 8, 0xbbbb},  {0x2222, 16, 0x1111}, {0x1111, 8, 0xbbbb},
        {0x2222, 16, 0x1111}, {0x3333, 24, 0xbbbb},
    };
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        struct register_file caller;
        assert_int_equal(step_from(instructions, i, &caller), STEP_DONE);
        assert_int_equal(caller.values[RIP], expected[i][0]);
        assert_int_equal(caller.values[RSP], STACK_START + expected[i][1]);
        assert_int_equal(caller.values[RBP], expected[i][2]);
    }
}

static void test_return_address_in_a_register(void **state)
{
    (void)state;
    struct register_file caller;
    assert_int_equal(
        step_from(BYTES(DW_CFA_def_cfa_offset, 0, DW_CFA_register, RIP, RDI), 0, &caller),
        STEP_DONE);
    assert_int_equal(caller.values[RIP], 0xdddd);
    assert_int_equal(caller.values[RSP], STACK_START);
}

static void test_an_offset_outlasts_an_expression(void **state)
{
    (void)state;
    struct register_file caller;
    assert_int_equal(step_from(BYTES(DW_CFA_def_cfa_offset, 16, DW_CFA_def_cfa_expression, 1,
                                     DW_OP_lit0, DW_CFA_def_cfa_register, RSP),
                               0, &caller),
                     STEP_DONE);
    assert_int_equal(caller.values[RIP], 0x2222);
}

static void test_rows_that_give_no_caller(void **state)
{
    (void)state;
    const struct {
        struct span instructions;
        enum step step;
    } cases[] = {
        {BYTES(DW_CFA_undefined, RIP), STEP_OUTERMOST},
        {BYTES(DW_CFA_def_cfa_offset, 40), STEP_PAST_COPY},
        {BYTES(DW_CFA_def_cfa_register, RBX), STEP_LACKS_REGISTER},
        {BYTES(DW_CFA_same_value, RIP), STEP_LACKS_REGISTER},
        {BYTES(DW_CFA_restore_state), STEP_FAILED},
        {BYTES(10, 10, 10, 10, 10, 10, 10, 10, DW_CFA_remember_state), STEP_FAILED},
        {BYTES(DW_CFA_def_cfa_expression, 5, DW_OP_lit0), STEP_FAILED},
        {BYTES(DW_CFA_high_user, 0), STEP_FAILED},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct register_file caller;
        assert_int_equal(step_from(cases[i].instructions, 0, &caller), cases[i].step);
        assert_int_equal(caller.values[RIP], CODE_START);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_expressions),
        cmocka_unit_test(test_expressions_that_fail),
        cmocka_unit_test(test_each_address_gets_its_row),
        cmocka_unit_test(test_return_address_in_a_register),
        cmocka_unit_test(test_an_offset_outlasts_an_expression),
        cmocka_unit_test(test_rows_that_give_no_caller),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
