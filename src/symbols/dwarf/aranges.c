#include "symbols/dwarf/aranges.h"

#define ARANGES_VERSION 2
#define LENGTH_OF_64_BIT_DWARF UINT32_MAX

static uint64_t take_word(struct cursor *cursor, size_t size)
{
    return size == sizeof(uint64_t) ? cursor_u64(cursor) : cursor_u32(cursor);
}

// It has no ranges if it is of a kind that is not known.
static struct arange_set take_next_set(struct cursor *table, uint64_t *ret_unit)
{
    const uint8_t *start = table->at;
    uint64_t length = cursor_u32(table);
    size_t offset_size = length == LENGTH_OF_64_BIT_DWARF ? sizeof(uint64_t) : sizeof(uint32_t);
    struct cursor set =
        cursor_part(table, length == LENGTH_OF_64_BIT_DWARF ? cursor_u64(table) : length);
    uint16_t version = cursor_u16(&set);
    *ret_unit = take_word(&set, offset_size);
    uint8_t address_size = cursor_u8(&set);
    uint8_t segment_size = cursor_u8(&set);
    if (set.failed || version != ARANGES_VERSION || segment_size ||
        (address_size != sizeof(uint32_t) && address_size != sizeof(uint64_t)))
        return (struct arange_set){0};
    size_t header_size = (size_t)(set.at - start);
    cursor_skip(&set, ROUND_UP(header_size, 2 * (size_t)address_size) - header_size);
    return (struct arange_set){set, address_size};
}

struct arange_set aranges_take_set(struct cursor *table, uint64_t unit)
{
    while (cursor_left(table)) {
        struct cursor rest = *table;
        uint64_t described = 0;
        struct arange_set set = take_next_set(&rest, &described);
        if (described > unit)
            break;
        *table = rest;
        if (described == unit)
            return set;
    }
    return (struct arange_set){0};
}

// Two zeros end a set, but a linker may leave them in its middle for code that it has discarded.
bool arange_set_next(struct arange_set *set, struct offset_range *ret)
{
    ret->start = take_word(&set->ranges, set->address_size);
    ret->end = ret->start + take_word(&set->ranges, set->address_size);
    return !set->ranges.failed;
}
