#include "symbols/dwarf/file.h"

#include <pthread.h>

#include "base/pages.h"

static const char *const wanted[DWARF_SECTIONS] = {
    ".debug_info", ".debug_abbrev",   ".debug_str",    ".debug_str_offsets", ".debug_addr",
    ".debug_line", ".debug_line_str", ".debug_ranges", ".debug_rnglists",
};

// The null section and the section names come first.
#define FIRST_WANTED 2
#define SECTION_COUNT (FIRST_WANTED + COUNT_OF(wanted))
// Zeros after each section end a string that its writer did not.
#define SECTION_GAP 16
#define LEAST_FOR_HUGE_PAGES (64 * MIB)

struct copy_headers {
    Elf64_Ehdr file;
    Elf64_Shdr sections[SECTION_COUNT];
    char names[256];
};

const char *dwarf_section_name(enum dwarf_section section)
{
    return wanted[section];
}

// Each section is one byte here, until libelf is told where its contents really are.
static void lay_out(const struct dwarf_file *file, struct copy_headers *headers)
{
    headers->file = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
                    file->swap ? ELFDATA2LSB + ELFDATA2MSB - ELF_NATIVE_ORDER : ELF_NATIVE_ORDER,
                    EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = file->machine,
        .e_version = EV_CURRENT,
        .e_shoff = offsetof(struct copy_headers, sections),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = SECTION_COUNT,
        .e_shstrndx = 1,
    };
    headers->sections[1] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                        .sh_offset = offsetof(struct copy_headers, names),
                                        .sh_size = sizeof headers->names};
    char *name = headers->names + 1;
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        headers->sections[FIRST_WANTED + i] = (Elf64_Shdr){
            .sh_name = name - headers->names,
            .sh_type = file->sections[i].size ? SHT_PROGBITS : SHT_NOBITS,
            .sh_size = 1,
        };
        name = mempcpy(name, wanted[i], strlen(wanted[i]) + 1);
    }
}

static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

static bool to_file_order(void *bytes, size_t size, Elf_Type type, unsigned order)
{
    Elf_Data data = {.d_buf = bytes, .d_type = type, .d_size = size, .d_version = EV_CURRENT};
    return elf64_xlatetof(&data, &data, order) != NULL;
}

// The headers go to the start of the file's bytes.
static struct error *begin_dwarf(struct dwarf_file *file)
{
    struct copy_headers headers = {0};
    lay_out(file, &headers);
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libelf);
    unsigned order = headers.file.e_ident[EI_DATA];
    if (!to_file_order(&headers.file, sizeof headers.file, ELF_T_EHDR, order) ||
        !to_file_order(headers.sections, sizeof headers.sections, ELF_T_SHDR, order))
        return NULL;
    memcpy(file->bytes, &headers, sizeof headers);
    TRY_ALLOC(file->elf = elf_memory((char *)file->bytes, sizeof headers));
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        Elf_Data *data = elf_getdata(elf_getscn(file->elf, FIRST_WANTED + i), NULL);
        TRY_ALLOC(data);
        data->d_buf = (uint8_t *)file->sections[i].bytes;
        data->d_size = file->sections[i].size;
    }
    file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    return NULL;
}

static size_t room_for(size_t section_size)
{
    return ROUND_UP(section_size, SECTION_GAP) + SECTION_GAP;
}

// A section's pages are asked for all at once, so huge ones save less than they do for a table, and
// they can be slow to get.
static void prefer_huge_if_vast(uint8_t *bytes, size_t size)
{
    if (size >= LEAST_FOR_HUGE_PAGES)
        pages_prefer_huge(bytes);
}

struct error *dwarf_file_open_without_lines(struct elf_image *image, struct dwarf_file *ret)
{
    *ret = (struct dwarf_file){.size = sizeof(struct copy_headers),
                               .machine = image->machine,
                               .swap = image->swap,
                               .lines_image = image};
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        ret->sections[i].size = elf_section_size(image, elf_image_section(image, wanted[i]));
        ret->size += room_for(ret->sections[i].size);
    }
    size_t lines_room = room_for(ret->sections[DWARF_LINE].size);
    TRY_ALLOC((ret->sections[DWARF_LINE].bytes = ret->lines = malloc(lines_room)) &&
              (ret->bytes = malloc(ret->size - lines_room)));
    prefer_huge_if_vast(ret->bytes, ret->size - lines_room);
    uint8_t *room = ret->bytes + sizeof(struct copy_headers);
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        if (i == DWARF_LINE)
            continue;
        size_t size = ret->sections[i].size;
        bool is_whole = false;
        TRY(elf_section_copy(image, elf_image_section(image, wanted[i]), room, size, &is_whole));
        memset(room + size, 0, room_for(size) - size);
        ret->sections[i] = (struct span){room, is_whole ? size : 0};
        room += room_for(size);
    }
    return begin_dwarf(ret);
}

struct error *dwarf_file_need_lines(struct dwarf_file *file)
{
    struct elf_image *image = MOVE(file->lines_image);
    if (!image)
        return NULL;
    size_t size = file->sections[DWARF_LINE].size;
    bool is_whole = false;
    prefer_huge_if_vast(file->lines, size);
    struct error *error = elf_section_copy(image, elf_image_section(image, wanted[DWARF_LINE]),
                                           file->lines, size, &is_whole);
    size_t kept = is_whole ? size : 0;
    memset(file->lines + kept, 0, room_for(size) - kept);
    return error;
}

struct error *dwarf_file_open(struct elf_image *image, struct dwarf_file *ret)
{
    TRY(dwarf_file_open_without_lines(image, ret));
    return dwarf_file_need_lines(ret);
}

struct error *dwarf_file_borrow(const struct dwarf_file *other,
                                const struct span sections[DWARF_SECTIONS], struct dwarf_file *ret)
{
    *ret = (struct dwarf_file){.machine = other->machine, .swap = other->swap};
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        ret->sections[i] = sections[i];
    ret->size = sizeof(struct copy_headers);
    TRY_ALLOC(ret->bytes = malloc(ret->size));
    return begin_dwarf(ret);
}

void dwarf_file_close(struct dwarf_file *file)
{
    dwarf_end(file->dwarf);
    elf_end(file->elf);
    free(file->bytes);
    free(file->lines);
    *file = (struct dwarf_file){0};
}
