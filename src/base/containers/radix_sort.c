#include "base/containers/radix_sort.h"

#include "base/containers/sort.h"

#define WIDE_DIGIT_BITS 11
#define NARROW_DIGIT_BITS 8
// With fewer items, going through the counters costs more than another pass, or than comparing.
#define FEWEST_FOR_WIDE_DIGITS 2048
#define FEWEST_FOR_DIGITS 96

static ALWAYS_INLINE bool key_before(const struct keyed_index *a, const struct keyed_index *b)
{
    return whole_key(a) < whole_key(b);
}
DEFINE_SORT(sort_by_comparing, struct keyed_index, key_before)

// The items move from one array to the other with each digit.
struct arrays {
    struct keyed_index *from, *to;
    size_t count;
};

static ALWAYS_INLINE size_t digit_of(const struct keyed_index *item, bool of_group, unsigned shift,
                                     size_t mask)
{
    return (of_group ? item->group : item->key) >> shift & mask;
}

// Bits that all keys share need no pass.
static ALWAYS_INLINE void sort_by_digits(struct arrays *arrays, bool of_group, uint64_t differing)
{
    const size_t mask =
        (1U << (arrays->count < FEWEST_FOR_WIDE_DIGITS ? NARROW_DIGIT_BITS : WIDE_DIGIT_BITS)) - 1;
    while (differing) {
        unsigned shift = (unsigned)__builtin_ctzll(differing);
        differing &= ~((uint64_t)mask << shift);
        struct arrays now = *arrays;
        uint32_t next[1U << WIDE_DIGIT_BITS];
        memset(next, 0, (mask + 1) * sizeof *next);
        for (size_t i = 0; i < now.count; i++)
            next[digit_of(&now.from[i], of_group, shift, mask)]++;
        uint32_t total = 0;
        for (size_t digit = 0; digit <= mask; digit++) {
            total += next[digit];
            next[digit] = total - next[digit];
        }
        for (size_t i = 0; i < now.count; i++)
            now.to[next[digit_of(&now.from[i], of_group, shift, mask)]++] = now.from[i];
        *arrays = (struct arrays){now.to, now.from, now.count};
    }
}

void radix_sort(struct keyed_index *items, size_t count, struct keyed_index *scratch)
{
    if (count < FEWEST_FOR_DIGITS || count > UINT32_MAX) {
        sort_by_comparing_using(items, count, scratch);
        return;
    }
    size_t sorted = 1;
    while (sorted < count && !key_before(&items[sorted], &items[sorted - 1]))
        sorted++;
    if (sorted == count)
        return;
    struct keyed_index differing = {0};
    for (size_t i = 0; i < count; i++) {
        differing.key |= items[i].key ^ items[0].key;
        differing.group |= items[i].group ^ items[0].group;
    }
    struct arrays arrays = {items, scratch, count};
    sort_by_digits(&arrays, false, differing.key);
    sort_by_digits(&arrays, true, differing.group);
    if (arrays.from != items)
        memcpy(items, arrays.from, count * sizeof *items);
}
