// The structures behind names, each against a plain search of random input.
#include "checks.h"
#include "engine/resolver/stretches.h"
#include "symbols/code_history.h"
#include "symbols/stored/coverage.h"
#include "symbols/symbol_table.h"

#define SPACE 600

static const char *const some_names[] = {"a", "_a", "bb", "_Z1cv"};

static const struct table_entry *find(struct symbol_table *table, uint64_t address,
                                      struct margins *margins)
{
    const struct table_entry *entry = NULL;
    assert_succeeds(symbol_table_find(table, address, margins, &entry));
    return entry;
}

UNIT_TEST(an_answer_holds_throughout_its_margins)
{
    for (uint64_t round = 0, seed = 1; round < 100; round++) {
        SCOPED(symbol_table_free) struct symbol_table table = {0};
        for (uint64_t i = 0; i < round; i++)
            assert_succeeds(symbol_table_add(
                &table, (struct table_entry){.address = random_below(&seed, SPACE / 4) * 4,
                                             .name = some_names[random_below(&seed, 4)],
                                             .size = random_below(&seed, i % 8 ? 12 : 100),
                                             .binding = random_below(&seed, 3),
                                             .is_open = !random_below(&seed, 4)}));
        assert_succeeds(symbol_table_finish(&table));
        for (uint64_t address = 0; address < SPACE; address++) {
            struct margins margins = {address, SPACE - address};
            const struct table_entry *entry = find(&table, address, &margins);
            assert_true(!entry || address - entry->address < entry->size);
            for (uint64_t at = address - margins.before; at <= address + margins.after; at++)
                assert_ptr_equal(find(&table, at, &NO_BOUNDS), entry);
        }
    }
}

UNIT_TEST(the_innermost_symbol_wins)
{
    SCOPED(symbol_table_free) struct symbol_table table = {0};
    assert_succeeds(symbol_table_add(&table, (struct table_entry){20, "inner", 10}));
    assert_succeeds(symbol_table_add(&table, (struct table_entry){10, "outer", 30}));
    assert_succeeds(symbol_table_finish(&table));
    assert_null(find(&table, 9, &NO_BOUNDS));
    assert_string_equal(find(&table, 19, &NO_BOUNDS)->name, "outer");
    assert_string_equal(find(&table, 20, &NO_BOUNDS)->name, "inner");
    assert_string_equal(find(&table, 30, &NO_BOUNDS)->name, "outer");
    assert_null(find(&table, 40, &NO_BOUNDS));
}

// The ranges are in the order of their times.
static const struct code_range *search_plainly(const struct code_history *history, uint64_t address,
                                               uint64_t time)
{
    const struct code_range *found = NULL;
    VECTOR_FOR_EACH(range, &history->ranges)
        if (address - range->start < range->size && (!found || range->time <= time))
            found = range;
    return found;
}

UNIT_TEST(code_of_any_size_is_found_as_of_a_time)
{
    uint64_t seed = 2;
    SCOPED(code_history_free) struct code_history history = {0};
    for (uint64_t time = 1; time <= 400; time++) {
        uint64_t scale = UINT64_C(1) << random_below(&seed, 58);
        struct code_range range = {random_below(&seed, scale) * 4, random_below(&seed, scale), time,
                                   "code"};
        assert_succeeds(code_history_add(&history, range));
        for (int probe = 0; probe < 20; probe++) {
            range = history.ranges.items[random_below(&seed, time)];
            uint64_t address = range.start + (probe % 2 ? range.size : 0) - probe / 2 % 2;
            uint64_t when = random_below(&seed, time + 1);
            assert_ptr_equal(code_history_find(&history, address, when),
                             search_plainly(&history, address, when));
        }
    }
}

UNIT_TEST(coverage_has_just_the_steps_that_one_stretch_held_whole)
{
    enum {
        BYTES = 5000
    };
    uint64_t seed = 5;
    for (unsigned round = 0; round < 200; round++) {
        struct offset_range range = {random_below(&seed, 100), BYTES - random_below(&seed, 100)};
        AUTO_FREE struct coverage *coverage = coverage_create(range);
        assert_non_null(coverage);
        bool is_whole[BYTES / COVERAGE_STEP + 1] = {0};
        for (unsigned i = 0; i < 4; i++) {
            uint64_t start = random_below(&seed, BYTES);
            uint64_t end = start + random_below(&seed, i ? 100 : BYTES);
            coverage_add(coverage, (struct offset_range){start, end});
            for (uint64_t at = 0; at + COVERAGE_STEP <= MINIMUM(end, range.end);
                 at += COVERAGE_STEP)
                is_whole[at / COVERAGE_STEP] |= at >= start;
        }
        for (uint64_t offset = range.start; offset < range.end; offset++)
            assert_int_equal(coverage_has(coverage, offset), is_whole[offset / COVERAGE_STEP]);
    }
}

// As lookups do, it learns of each function only a part, which may overlap what is known.
UNIT_TEST(a_stretch_is_learned_once_and_never_names_another)
{
    enum {
        FUNCTIONS = 300,
        SIZE = 700
    };
    static const struct symbol symbols[2][FUNCTIONS];
    SCOPED(stretches_free) struct stretches stretches = {0};
    for (uint64_t i = 0, seed = 3; i < 20000; i++) {
        uint32_t binary = (uint32_t)random_below(&seed, 2);
        uint64_t offset = random_below(&seed, (uint64_t)FUNCTIONS * SIZE);
        const struct symbol *symbol = &symbols[binary][offset / SIZE];
        struct offset_range part = {offset - random_below(&seed, offset % SIZE + 1),
                                    offset + 1 + random_below(&seed, SIZE - offset % SIZE)};
        if (!stretches_find(&stretches, binary, offset))
            stretches_add(&stretches, binary, offset, (struct symbol_stretch){part, symbol});
        const struct symbol_stretch *found = stretches_find(&stretches, binary, offset);
        assert_non_null(found);
        assert_ptr_equal(found->symbol, symbol);
        assert_int_equal(found->range.start / SIZE, (found->range.end - 1) / SIZE);
    }
    assert_true(stretches.count < 10 * 2 * FUNCTIONS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_answer_holds_throughout_its_margins),
        cmocka_unit_test(the_innermost_symbol_wins),
        cmocka_unit_test(coverage_has_just_the_steps_that_one_stretch_held_whole),
        cmocka_unit_test(code_of_any_size_is_found_as_of_a_time),
        cmocka_unit_test(a_stretch_is_learned_once_and_never_names_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
