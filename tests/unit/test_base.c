// The containers against simple models, and the edges of the cursor and of text.
#include <errno.h>
#include <inttypes.h>

#include "base/containers/map.h"
#include "base/containers/sort.h"
#include "base/containers/string_pool.h"
#include "base/text.h"
#include "checks.h"

// Few distinct hashes, so that removal has long runs to repair.
#define HASH_BADLY(key) ((key) % 7)
DEFINE_MAP(numbers, uint64_t, uint64_t, HASH_BADLY, EQUAL_VALUES)

UNIT_TEST(map_agrees_with_an_array)
{
    SCOPED(numbers_free) struct numbers map = {0};
    uint64_t model[200] = {0};
    uint64_t seed = 1;
    for (uint64_t step = 1; step < 20000; step++) {
        uint64_t key = random_below(&seed, COUNT_OF(model));
        const uint64_t *found = numbers_find(&map, key);
        assert_int_equal(found ? *found : 0, model[key]);
        if (random_below(&seed, 3)) {
            bool added = false;
            *numbers_insert(&map, key, &added) = step;
            assert_int_equal(added, !model[key]);
            model[key] = step;
        } else {
            numbers_remove(&map, key);
            model[key] = 0;
        }
    }
}

struct pair {
    uint64_t key, position;
};

#define HAS_LESSER_KEY(a, b) ((a)->key < (b)->key)
DEFINE_SORT(sort_pairs, struct pair, HAS_LESSER_KEY)

UNIT_TEST(sort_is_stable)
{
    struct pair pairs[700];
    uint64_t seed = 2;
    for (size_t count = 0; count < COUNT_OF(pairs); count += 1 + count / 8) {
        for (size_t i = 0; i < count; i++)
            pairs[i] = (struct pair){i % 90 / 3 + random_below(&seed, count % 5 + 1), i};
        assert_true(sort_pairs(pairs, count));
        for (size_t i = 1; i < count; i++) {
            assert_true(pairs[i - 1].key <= pairs[i].key);
            assert_true(pairs[i - 1].key < pairs[i].key ||
                        pairs[i - 1].position < pairs[i].position);
        }
    }
}

UNIT_TEST(cursor_failure_is_sticky)
{
    static const uint8_t bytes[] = {1, 2, 3, 4, 5, 6};
    struct cursor cursor = cursor_over((struct span){bytes, sizeof bytes}, true);
    assert_int_equal(cursor_u16(&cursor), 0x0102);
    assert_int_equal(cursor_u64(&cursor), 0);
    assert_true(cursor.failed);
    assert_int_equal(cursor_u8(&cursor), 0);

    cursor = cursor_over((struct span){bytes, sizeof bytes}, false);
    assert_int_equal(cursor_count(&cursor, UINT64_C(1) << 61, 8), 0);
    assert_true(cursor.failed);

    cursor = cursor_over((struct span){bytes, sizeof bytes}, false);
    assert_string_equal(cursor_string(&cursor), "");
    assert_true(cursor.failed);
}

static void check_digits(uint64_t value, unsigned width)
{
    SCOPED(buffer_free) struct buffer text = {0};
    SCOPED(buffer_free) struct buffer wanted = {0};
    text_unsigned(&text, value, width, '0');
    text_signed(&text, (int64_t)-value, width);
    text_hex(&text, value, width, ' ');
    text_seconds(&text, value, width, false);
    text_seconds(&text, value, width, true);
    buffer_printf(&wanted, "%0*" PRIu64 "%*" PRId64 "%*" PRIx64, width, value, width,
                  (int64_t)-value, width, value);
    uint64_t seconds = value / NANOSECONDS_PER_SECOND;
    uint64_t rest = value % NANOSECONDS_PER_SECOND;
    buffer_printf(&wanted, "%*" PRIu64 ".%06" PRIu64 "%*" PRIu64 ".%09" PRIu64, width, seconds,
                  rest / 1000, width, seconds, rest);
    assert_string_equal(buffer_string(&text), buffer_string(&wanted));
}

UNIT_TEST(digits_are_those_of_printf)
{
    uint64_t seed = 1;
    for (uint64_t value = 0; value < 20000; value++) {
        check_digits(value * 10001, (unsigned)random_below(&seed, 30));
        check_digits(hash_u64(value) >> value % 64, (unsigned)random_below(&seed, 30));
    }
    for (uint64_t power = 1; power <= UINT64_MAX / 10; power *= 10) {
        check_digits(10 * power - 1, 0);
        check_digits(10 * power, 0);
    }
}

UNIT_TEST(numbers_become_text)
{
    SCOPED(buffer_free) struct buffer text = {0};
    text_unsigned(&text, UINT64_MAX, 0, ' ');
    text_signed(&text, INT64_MIN, 21);
    text_hex(&text, 0xbeef, 6, '0');
    text_unsigned(&text, 0, 2, ' ');
    assert_string_equal(buffer_string(&text), "18446744073709551615 -922337203685477580800beef 0");
    uint64_t number = 0;
    assert_false(parse_unsigned("18446744073709551616", &number));
    assert_false(parse_unsigned("", &number));
    assert_true(parse_unsigned("42", &number) && number == 42);
}

UNIT_TEST(names_stay_text)
{
    SCOPED(buffer_free) struct buffer text = {0};
    text_printable(&text, "\033[2J\xc2\x9b\xff\xc3\xa9");
    assert_string_equal(buffer_string(&text), "\\x1b[2J\\xc2\\x9b\\xff\xc3\xa9");
    text.size = 0;
    text_json(&text, "</script>\"\n");
    assert_null(strpbrk(buffer_string(&text), "<\n"));
}

UNIT_TEST(equal_strings_share_an_address)
{
    SCOPED(string_pool_free) struct string_pool pool = {0};
    char copy[] = "name";
    const char *first = string_pool_intern(&pool, "name");
    assert_ptr_equal(first, string_pool_intern(&pool, copy));
    assert_ptr_not_equal(first, string_pool_intern(&pool, "other"));
}

UNIT_TEST(errors_gather_context)
{
    OWNED(error) *error = error_context(error_system(ENOENT, "a.data"), "input %d", 2);
    assert_string_equal(error->message, "input 2: a.data: No such file or directory");
    assert_int_equal(error->errnum, ENOENT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(map_agrees_with_an_array),
        cmocka_unit_test(sort_is_stable),
        cmocka_unit_test(cursor_failure_is_sticky),
        cmocka_unit_test(digits_are_those_of_printf),
        cmocka_unit_test(numbers_become_text),
        cmocka_unit_test(names_stay_text),
        cmocka_unit_test(equal_strings_share_an_address),
        cmocka_unit_test(errors_gather_context),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
