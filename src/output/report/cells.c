#include "output/report/cells.h"

#include "base/sort.h"
#include "base/text.h"

// Sorting moves these, and mostly needs no more than they hold.
struct sorted_value {
    const char *text;
    uint64_t number;
    const struct key_value *value;
};

static ALWAYS_INLINE int compare_values(const struct sorted_value *a, const struct sorted_value *b)
{
    return compare_optional_strings(a->text, b->text) ?: COMPARE(a->number, b->number)
           ?: compare_optional_strings(a->value->variant, b->value->variant)
           ?: compare_optional_strings(a->value->scope, b->value->scope);
}

static ALWAYS_INLINE bool value_before(const struct sorted_value *a, const struct sorted_value *b)
{
    return (compare_values(a, b) ?: COMPARE(b->value->preference, a->value->preference)) < 0;
}
DEFINE_SORT(sort_values, struct sorted_value, value_before)

static struct error *add_cell(struct cells *cells, const struct profile *profile,
                              const struct key *key, uint32_t item)
{
    size_t start = cells->text.size;
    key->show(profile, item, &cells->text);
    TRY(buffer_check(&cells->text));
    struct span text = {cells->text.bytes + start, cells->text.size - start};
    TRY_ALLOC(vector_push(&cells->ranked,
                          (struct cell){start, (uint32_t)text.size, (uint32_t)text_columns(text)}));
    return NULL;
}

struct error *cells_make(struct cells *cells, const struct profile *profile, const struct key *key)
{
    size_t count = key_item_count(profile, key->source);
    AUTO_FREE struct key_value *values = calloc(count + 1, sizeof *values);
    AUTO_FREE struct sorted_value *sorted = calloc(count + 1, sizeof *sorted);
    TRY_ALLOC(values && sorted && vector_resize(&cells->ranks, count) &&
              buffer_reserve(&cells->text, 1));
    for (uint32_t item = 0; item < count; item++) {
        values[item] = key->value(profile, item);
        sorted[item] = (struct sorted_value){values[item].text, values[item].number, &values[item]};
    }
    TRY_ALLOC(sort_values(sorted, count));
    for (size_t i = 0; i < count; i++) {
        uint32_t item = (uint32_t)(sorted[i].value - values);
        if (!i || compare_values(&sorted[i - 1], &sorted[i]))
            TRY(add_cell(cells, profile, key, item));
        cells->ranks.items[item] = (uint32_t)cells->ranked.count - 1;
    }
    return NULL;
}

void cells_free(struct cells *cells)
{
    vector_free(&cells->ranks);
    vector_free(&cells->ranked);
    buffer_free(&cells->text);
}
