#include "symbols/dwarf/cfi_table.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/containers/sort.h"

#define SEARCH_VERSION 1
// The only form of search table that linkers write.
#define SEARCH_ENCODING (DW_EH_PE_datarel | DW_EH_PE_sdata4)
#define SEARCH_PAIR_SIZE 8

#define ENCODING_FORM 0x0f
#define ENCODING_BASE 0x70

static uint64_t read_encoded_number(struct cursor *cursor, uint8_t encoding)
{
    switch (encoding & ENCODING_FORM) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_u64(cursor);
    case DW_EH_PE_udata4:
        return cursor_u32(cursor);
    case DW_EH_PE_sdata4:
        return (int32_t)cursor_u32(cursor);
    case DW_EH_PE_udata2:
        return cursor_u16(cursor);
    case DW_EH_PE_sdata2:
        return (int16_t)cursor_u16(cursor);
    case DW_EH_PE_uleb128:
        return cursor_varint(cursor);
    case DW_EH_PE_sleb128:
        return cursor_signed_varint(cursor);
    default:
        cursor_fail(cursor);
        return 0;
    }
}

// `cursor` lies within `section`, which is loaded at `section_address`.
static uint64_t read_encoded_address(struct cursor *cursor, uint8_t encoding, struct span section,
                                     uint64_t section_address)
{
    uint64_t here = section_address + (uint64_t)(cursor->at - section.bytes);
    uint64_t number = read_encoded_number(cursor, encoding);
    if ((encoding & ENCODING_BASE) == DW_EH_PE_pcrel)
        return here + number;
    if (encoding & ENCODING_BASE)
        cursor_fail(cursor);
    return number;
}

struct search_header {
    uint64_t frames_address;
    struct span pairs;
};

static struct search_header parse_search_header(struct span search, uint64_t address)
{
    struct search_header header = {0};
    struct cursor cursor = cursor_over(search, false);
    if (cursor_u8(&cursor) != SEARCH_VERSION)
        return header;
    uint8_t frames_encoding = cursor_u8(&cursor);
    uint8_t count_encoding = cursor_u8(&cursor);
    uint8_t pair_encoding = cursor_u8(&cursor);
    uint64_t frames_address = read_encoded_address(&cursor, frames_encoding, search, address);
    if (cursor.failed)
        return header;
    header.frames_address = frames_address;
    uint64_t count = read_encoded_number(&cursor, count_encoding);
    if (pair_encoding == SEARCH_ENCODING)
        header.pairs = cursor_array(&cursor, count, SEARCH_PAIR_SIZE);
    return header;
}

uint64_t cfi_frames_address(struct span search, uint64_t search_address)
{
    return parse_search_header(search, search_address).frames_address;
}

// libdw's parser of single entries keeps no state and allocates nothing, unlike its Dwarf_CFI.
// `ret_next` is 0 where the section cannot be followed further.
static bool parse_entry(const struct cfi_sections *sections, uint64_t offset, Dwarf_CFI_Entry *ret,
                        uint64_t *ret_next)
{
    static const unsigned char identity[EI_NIDENT] = {
        [EI_CLASS] = ELFCLASS64,
        [EI_DATA] = ELFDATA2LSB,
    };
    Elf_Data data = {.d_buf = (void *)sections->frames.bytes, .d_size = sections->frames.size};
    Dwarf_Off next = 0;
    bool parsed = offset < data.d_size && dwarf_next_cfi(identity, &data, !sections->is_debug_frame,
                                                         offset, &next, ret) == 0;
    *ret_next = next > offset && next < data.d_size ? next : 0;
    return parsed;
}

// The part of a section between two pointers from libdw, which does not check all that it returns.
static struct cursor cursor_between(struct span section, const uint8_t *start, const uint8_t *end)
{
    struct cursor cursor = cursor_over(section, false);
    cursor_skip(&cursor, (uintptr_t)start - (uintptr_t)section.bytes);
    return cursor_part(&cursor, (uintptr_t)end - (uintptr_t)start);
}

struct augmentation {
    uint8_t address_encoding;
    bool is_sized; // Each FDE has a block of data before its instructions.
    bool is_signal_frame;
};

static bool parse_augmentation(struct span section, const Dwarf_CIE *cie, struct augmentation *ret)
{
    const char *letter = cie->augmentation;
    *ret = (struct augmentation){DW_EH_PE_absptr, .is_sized = *letter == 'z'};
    struct cursor data = cursor_over((struct span){0}, false);
    if (ret->is_sized) {
        data = cursor_between(section, cie->augmentation_data, cie->initial_instructions);
        letter++;
    }
    for (; *letter; letter++) {
        if (*letter == 'R')
            ret->address_encoding = cursor_u8(&data);
        else if (*letter == 'L')
            cursor_skip(&data, 1);
        else if (*letter == 'P')
            read_encoded_number(&data, cursor_u8(&data));
        else if (*letter == 'S')
            ret->is_signal_frame = true;
        else if (*letter != 'B' && *letter != 'G') // aarch64's signing key and tagged frames.
            return false;
    }
    return !data.failed;
}

static bool decode_fde(const struct cfi_sections *sections, const Dwarf_CFI_Entry *fde,
                       struct cfi_entry *ret)
{
    Dwarf_CFI_Entry common;
    uint64_t next = 0;
    struct augmentation augmentation;
    struct span section = sections->frames;
    if (dwarf_cfi_cie_p(fde) || !parse_entry(sections, fde->fde.CIE_pointer, &common, &next) ||
        !dwarf_cfi_cie_p(&common) || !parse_augmentation(section, &common.cie, &augmentation))
        return false;

    const Dwarf_CIE *cie = &common.cie;
    struct cursor initial =
        cursor_between(section, cie->initial_instructions, cie->initial_instructions_end);
    struct cursor body = cursor_between(section, fde->fde.start, fde->fde.end);
    *ret = (struct cfi_entry){
        .initial_instructions = cursor_rest(&initial),
        .code_alignment = cie->code_alignment_factor,
        .data_alignment = cie->data_alignment_factor,
        .return_column = cie->return_address_register,
        .is_signal_frame = augmentation.is_signal_frame,
        .is_from_debug_frame = sections->is_debug_frame,
    };
    uint8_t encoding = augmentation.address_encoding;
    ret->start = read_encoded_address(&body, encoding, section, sections->frames_address);
    ret->size = read_encoded_number(&body, encoding);
    if (augmentation.is_sized)
        cursor_skip(&body, cursor_varint(&body));
    ret->instructions = cursor_rest(&body);
    return !initial.failed && !body.failed;
}

static bool starts_before(const struct cfi_index_entry *a, const struct cfi_index_entry *b)
{
    return a->start < b->start;
}
DEFINE_SORT(sort_index, struct cfi_index_entry, starts_before)

static struct error *build_index(struct cfi_table *table)
{
    uint64_t next = 0;
    do {
        uint64_t offset = next;
        Dwarf_CFI_Entry parsed;
        struct cfi_entry entry;
        // The entries of functions that the linker dropped start at 0.
        if (parse_entry(&table->sections, offset, &parsed, &next) &&
            decode_fde(&table->sections, &parsed, &entry) && entry.start && entry.size)
            TRY_ALLOC(vector_push(&table->index, (struct cfi_index_entry){entry.start, offset}));
    } while (next);
    TRY_ALLOC(sort_index(table->index.items, table->index.count));
    return NULL;
}

struct error *cfi_table_init(struct cfi_table *table, const struct cfi_sections *sections)
{
    *table = (struct cfi_table){
        .sections = *sections,
        .search_pairs = parse_search_header(sections->search, sections->search_address).pairs,
    };
    struct error *error = table->search_pairs.size ? NULL : build_index(table);
    if (error)
        cfi_table_free(table);
    return error;
}

void cfi_table_free(struct cfi_table *table)
{
    vector_free(&table->index);
    *table = (struct cfi_table){0};
}

static ALWAYS_INLINE struct cfi_index_entry entry_at(const struct cfi_table *table, size_t position)
{
    if (table->index.count)
        return table->index.items[position];
    uint64_t pair = span_u64(table->search_pairs, position);
    uint64_t base = table->sections.search_address;
    return (struct cfi_index_entry){
        .start = base + (int32_t)pair,
        .offset = base + (int32_t)(pair >> 32) - table->sections.frames_address,
    };
}

bool cfi_table_find(const struct cfi_table *table, uint64_t address, struct cfi_entry *ret)
{
    size_t count = table->index.count + table->search_pairs.size / SEARCH_PAIR_SIZE;
    if (!count)
        return false;
    size_t first = 0;
    while (count > 1) {
        size_t half = count / 2;
        // The table is seldom in the cache, and the next step goes to one of these.
        if (table->search_pairs.size) {
            __builtin_prefetch(table->search_pairs.bytes + (first + half / 2) * SEARCH_PAIR_SIZE);
            __builtin_prefetch(table->search_pairs.bytes +
                               (first + half + half / 2) * SEARCH_PAIR_SIZE);
        }
        first += entry_at(table, first + half).start <= address ? half : 0;
        count -= half;
    }
    Dwarf_CFI_Entry parsed;
    uint64_t next = 0;
    return parse_entry(&table->sections, entry_at(table, first).offset, &parsed, &next) &&
           decode_fde(&table->sections, &parsed, ret) && address - ret->start < ret->size;
}
