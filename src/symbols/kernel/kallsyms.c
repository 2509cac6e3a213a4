#include "symbols/kernel/kallsyms.h"

#include "base/file.h"
#include "base/pages.h"
#include "base/text.h"
#include "symbols/text_lines.h"

#define KERNEL_PAGE_SIZE 4096
#define USUAL_TEXT_SIZE (16 * MIB)
#define LEAST_TEXT_SIZE (4 * MIB)
#define USUAL_LINE_SIZE 40

struct kallsyms_line {
    uint64_t address;
    char type;
    const char *name;
    const char *module; // "" in the kernel itself.
};

// "ffffffffc0201000 t name\t[module]"
static bool parse_line(char *text, struct kallsyms_line *ret)
{
    if (!take_hex(&text, &ret->address) || !text[0] || text[1] != ' ')
        return false;
    ret->type = text[0];
    ret->name = text + 2;
    char *tab = strchr(text + 2, '\t');
    ret->module = tab ? tab + 1 : "";
    if (tab)
        *tab = 0;
    return ret->name[0];
}

static bool is_code(const struct kallsyms_line *line)
{
    char type = (char)(line->type | 0x20);
    return type == 't' || type == 'w';
}

// Code and variables, less the assembler's own marks.
static bool is_wanted(const struct kallsyms_line *line)
{
    char type = (char)(line->type | 0x20);
    return (is_code(line) || type == 'd' || type == 'b') && line->name[0] != '$' &&
           !starts_with(line->name, ".L");
}

// The last symbol of the kernel or of a module must not reach across the gap to the next.
static struct error *end_group(struct kallsyms *kallsyms, size_t first,
                               struct kallsyms_module module)
{
    struct symbol_table *table = &kallsyms->table;
    struct table_entry *entries = table->entries.items;
    uint64_t highest = 0;
    for (size_t i = first; i < table->entries.count; i++)
        highest = MAXIMUM(highest, entries[i].address);
    uint64_t end = ROUND_UP(highest + KERNEL_PAGE_SIZE, KERNEL_PAGE_SIZE);
    for (size_t i = first; i < table->entries.count; i++)
        entries[i].size = MINIMUM(end - entries[i].address, UINT32_MAX);
    if (module.name[0])
        TRY_ALLOC(vector_push(&kallsyms->modules, module));
    return NULL;
}

struct error *kallsyms_parse(struct kallsyms *kallsyms)
{
    struct symbol_table *table = &kallsyms->table;
    TRY_ALLOC(buffer_reserve(&kallsyms->text, 1));
    TRY_ALLOC(vector_reserve(&table->entries, kallsyms->text.size / USUAL_LINE_SIZE));
    struct kallsyms_module module = {"", UINT64_MAX};
    size_t group = 0;
    bool has_lines = false;
    for (char *at = (char *)kallsyms->text.bytes, *end = at + kallsyms->text.size; at < end;) {
        struct kallsyms_line line;
        if (!parse_line(take_line(&at, end), &line) || !is_wanted(&line))
            continue;
        has_lines = true;
        if (!line.address)
            continue;
        if ((module.name[0] || line.module[0]) && strcmp(module.name, line.module) != 0) {
            TRY(end_group(kallsyms, group, module));
            group = table->entries.count;
            module = (struct kallsyms_module){line.module, UINT64_MAX};
        }
        if (is_code(&line))
            module.first_function = MINIMUM(module.first_function, line.address);
        TRY(symbol_table_add(
            table,
            (struct table_entry){.address = line.address, .name = line.name, .is_open = true}));
    }
    TRY(end_group(kallsyms, group, module));
    kallsyms->is_hidden = has_lines && !table->entries.count;
    return symbol_table_finish(table);
}

struct error *kallsyms_read(struct kallsyms *kallsyms, const char *path)
{
    kallsyms_free(kallsyms);
    // /proc gives no size, and growing the buffer step by step would copy it.
    if (access(path, R_OK) == 0) {
        TRY_ALLOC(buffer_reserve(&kallsyms->text, USUAL_TEXT_SIZE));
        pages_populate(kallsyms->text.bytes, LEAST_TEXT_SIZE);
    }
    OWNED(error) *error = file_read_all(path, MAX_KALLSYMS_SIZE, &kallsyms->text);
    if (error)
        return error->kind == ERROR_NO_MEMORY ? MOVE(error) : NULL;
    return kallsyms_parse(kallsyms);
}

void kallsyms_free(struct kallsyms *kallsyms)
{
    buffer_free(&kallsyms->text);
    symbol_table_free(&kallsyms->table);
    vector_free(&kallsyms->modules);
    *kallsyms = (struct kallsyms){0};
}

bool kallsyms_has_module(const struct kallsyms *kallsyms, const char *name, uint64_t start,
                         uint64_t length)
{
    VECTOR_FOR_EACH(module, &kallsyms->modules)
        if (module->first_function - start < length && strcmp(module->name, name) == 0)
            return true;
    return false;
}
