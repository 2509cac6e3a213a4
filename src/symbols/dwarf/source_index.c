// What is made on first use is complete before an atomic member says so, and never changes or moves
// afterwards. So source_index_recall_inlined() needs no lock.
#include "symbols/dwarf/source_index.h"

#include <dwarf.h>
#include <stdatomic.h>

#include "base/containers/arena.h"
#include "symbols/dwarf/aranges.h"
#include "symbols/dwarf/file.h"
#include "symbols/dwarf/scopes.h"
#include "symbols/range_index.h"

// A call that the compiler replaced with the body of the function.
struct inlined_call {
    Dwarf_Die die;
    struct inlined_call *outer; // NULL if it is in the real function.
    // These are made on first use.
    _Atomic(const struct source_place *) bare_place; // Inside the call, with no files or lines.
    const struct source_place *call_site;
};

struct call_range {
    uint64_t start, size;
    struct inlined_call *call;
};

struct dwarf_function {
    Dwarf_Die die;
    atomic_bool is_listed;
    const struct call_range *ranges; // With inner calls after outer ones.
    size_t range_count;
};

// Most functions are children of the unit or of its namespaces. Those inside types and other
// functions, such as gcc's lambdas, are looked for only when an address is in none of the rest.
enum nesting {
    OUTER,
    NESTED,
    NESTINGS
};

struct function_list {
    VECTOR(struct dwarf_function) functions;
    struct range_index ranges;
};

struct unit {
    Dwarf_Die die;
    bool is_skeleton;
    struct split_unit *split; // Of a skeleton: NULL, or the rest of it.
    _Atomic enum nesting next_list;
    struct function_list lists[NESTINGS];
};

DEFINE_MAP(inlined_symbols, const char *, struct symbol *, hash_string, EQUAL_STRINGS)
DEFINE_MAP(full_paths, const char *, const char *, HASH_POINTER, EQUAL_VALUES)
DEFINE_MAP(known_places, uint64_t, const struct source_place *, hash_u64, EQUAL_VALUES)

struct source_index {
    struct dwarf_file file, shared;
    struct split_units split_units;
    // Entries can share one long list of ranges, so that a small file would fill any memory.
    size_t ranges_left;
    enum inline_scopes scopes;
    struct scoped_names scoped_names;
    struct arena arena;
    VECTOR(struct unit) units;
    struct range_index unit_ranges;
    VECTOR(struct call_range) call_ranges; // Of the function that is being listed.
    struct inlined_symbols symbols;
    struct full_paths paths;
    struct known_places places;
};

#define FOR_EACH_CHILD(child, parent)                                                              \
    for (int child##_status = dwarf_child(parent, &(child)); child##_status == 0;                  \
         child##_status = dwarf_siblingof(&(child), &(child)))

struct die_ranges {
    struct source_index *index;
    Dwarf_Die *die;
    const struct split_unit *split; // NULL, or that in which the entry is.
    ptrdiff_t position;
    Dwarf_Addr base, start, end;
};

// Linkers put the code that they discard at address 0 or 1.
static bool holds_code(uint64_t start, uint64_t end)
{
    return start > 1 && start < end;
}

static bool next_range(struct die_ranges *ranges)
{
    do {
        if (!ranges->index->ranges_left)
            return false;
        ranges->position = ranges->split
                               ? split_unit_ranges(ranges->split, ranges->die, ranges->position,
                                                   &ranges->base, &ranges->start, &ranges->end)
                               : dwarf_ranges(ranges->die, ranges->position, &ranges->base,
                                              &ranges->start, &ranges->end);
        ranges->index->ranges_left -= ranges->position > 0;
    } while (ranges->position > 0 && !holds_code(ranges->start, ranges->end));
    return ranges->position > 0;
}

static struct error *index_ranges(struct die_ranges ranges, struct range_index *index,
                                  uint32_t value, bool *ret_has_code)
{
    *ret_has_code = false;
    for (; next_range(&ranges); *ret_has_code = true)
        TRY(range_index_add(index, ranges.start, ranges.end - ranges.start, value));
    return NULL;
}

// Files the ranges of the unit that is added next.
static struct error *index_unit(struct source_index *index, Dwarf_Die *die, struct cursor *aranges,
                                bool *ret_has_code)
{
    uint32_t place = index->units.count;
    struct arange_set set = aranges_take_set(aranges, dwarf_dieoffset(die) - dwarf_cuoffset(die));
    *ret_has_code = false;
    for (struct offset_range range; arange_set_next(&set, &range);) {
        if (!holds_code(range.start, range.end))
            continue;
        TRY(range_index_add(&index->unit_ranges, range.start, range.end - range.start, place));
        *ret_has_code = true;
    }
    return *ret_has_code ? NULL
                         : index_ranges((struct die_ranges){index, die}, &index->unit_ranges, place,
                                        ret_has_code);
}

static struct error *list_units(struct source_index *index, struct elf_image *image)
{
    struct span table;
    TRY(elf_image_load(image, elf_image_section(image, ".debug_aranges"), &table));
    struct cursor aranges = cursor_over(table, image->swap);
    struct unit unit = {0};
    uint8_t type = 0;
    for (Dwarf_CU *at = NULL;
         dwarf_get_units(index->file.dwarf, at, &at, NULL, &type, &unit.die, NULL) == 0;) {
        bool has_code = false;
        unit.is_skeleton = type == DW_UT_skeleton;
        if (type == DW_UT_compile || unit.is_skeleton)
            TRY(index_unit(index, &unit.die, &aranges, &has_code));
        if (has_code)
            TRY_ALLOC(vector_push(&index->units, unit));
    }
    return NULL;
}

struct error *source_index_open(struct elf_image *image, struct elf_image *shared,
                                const struct split_search *search, enum inline_scopes scopes,
                                struct source_index **ret)
{
    *ret = NULL;
    OWNED(source_index) *index = calloc(1, sizeof *index);
    TRY_ALLOC(index);
    TRY(dwarf_file_open_without_lines(image, &index->file));
    if (!index->file.dwarf)
        return NULL;
    if (scopes != INLINE_SCOPES_NONE)
        TRY(dwarf_file_need_lines(&index->file));
    if (shared)
        TRY(dwarf_file_open(shared, &index->shared));
    if (index->shared.dwarf)
        dwarf_setalt(index->file.dwarf, index->shared.dwarf);
    index->ranges_left = index->file.size;
    index->scopes = scopes;
    index->split_units = (struct split_units){*search, &index->file};
    TRY(list_units(index, image));
    *ret = MOVE(index);
    return NULL;
}

void source_index_close(struct source_index *index)
{
    if (!index)
        return;
    VECTOR_FOR_EACH(unit, &index->units) {
        for (size_t i = 0; i < NESTINGS; i++) {
            vector_free(&unit->lists[i].functions);
            range_index_free(&unit->lists[i].ranges);
        }
    }
    vector_free(&index->units);
    range_index_free(&index->unit_ranges);
    vector_free(&index->call_ranges);
    inlined_symbols_free(&index->symbols);
    scoped_names_free(&index->scoped_names);
    full_paths_free(&index->paths);
    known_places_free(&index->places);
    arena_free(&index->arena);
    split_units_free(&index->split_units);
    dwarf_file_close(&index->file);
    dwarf_file_close(&index->shared);
    free(index);
}

// Fills the unit's next list.
static struct error *list_functions(struct source_index *index, struct unit *unit,
                                    Dwarf_Die *parent, enum nesting nesting, unsigned depth)
{
    const enum nesting wanted = unit->next_list;
    struct function_list *list = &unit->lists[wanted];
    Dwarf_Die die;
    FOR_EACH_CHILD(die, parent)
    {
        int tag = dwarf_tag(&die);
        bool has_code = false;
        if (tag == DW_TAG_subprogram && nesting == wanted)
            TRY(index_ranges((struct die_ranges){index, &die, unit->split}, &list->ranges,
                             list->functions.count, &has_code));
        if (has_code)
            TRY_ALLOC(vector_push(&list->functions, (struct dwarf_function){die}));
        enum nesting inner = tag == DW_TAG_namespace || tag == DW_TAG_module ? nesting : NESTED;
        if (inner <= wanted && tag != DW_TAG_inlined_subroutine && depth < MAX_DWARF_DEPTH)
            TRY(list_functions(index, unit, &die, inner, depth + 1));
    }
    return NULL;
}

static struct error *list_calls(struct source_index *index, const struct unit *unit,
                                Dwarf_Die *parent, struct inlined_call *outer, unsigned depth)
{
    Dwarf_Die die;
    FOR_EACH_CHILD(die, parent)
    {
        int tag = dwarf_tag(&die);
        struct inlined_call *call = outer;
        if (tag == DW_TAG_inlined_subroutine) {
            call = ARENA_NEW(&index->arena, struct inlined_call, 1);
            TRY_ALLOC(call);
            *call = (struct inlined_call){die, outer};
            for (struct die_ranges ranges = {index, &die, unit->split}; next_range(&ranges);)
                TRY_ALLOC(vector_push(
                    &index->call_ranges,
                    (struct call_range){ranges.start, ranges.end - ranges.start, call}));
        } else if (tag != DW_TAG_lexical_block && tag != DW_TAG_try_block &&
                   tag != DW_TAG_catch_block) {
            continue;
        }
        if (depth < MAX_DWARF_DEPTH)
            TRY(list_calls(index, unit, &die, call, depth + 1));
    }
    return NULL;
}

static struct error *open_split_unit(struct source_index *index, struct unit *unit)
{
    TRY(dwarf_file_need_lines(&index->file));
    TRY(split_units_open(&index->split_units, &unit->die, &unit->split));
    if (unit->split)
        index->ranges_left += unit->split->file.sections[DWARF_INFO].size;
    return NULL;
}

// In the unit's lists before `end`, or NULL.
static struct dwarf_function *listed_function(const struct unit *unit, enum nesting end,
                                              uint64_t address)
{
    uint32_t place = 0;
    for (const struct function_list *list = unit->lists; list < unit->lists + end; list++) {
        if (range_index_find_first(&list->ranges, address, &place))
            return &list->functions.items[place];
    }
    return NULL;
}

// The innermost that holds the address, or NULL.
static struct inlined_call *listed_call(const struct dwarf_function *function, uint64_t address)
{
    for (size_t i = function->range_count; i-- > 0;) {
        const struct call_range *range = &function->ranges[i];
        if (address - range->start < range->size)
            return range->call;
    }
    return NULL;
}

// The same, after listing what it takes.
static struct error *find_call(struct source_index *index, struct unit *unit, uint64_t address,
                               struct inlined_call **ret)
{
    *ret = NULL;
    struct dwarf_function *function = NULL;
    for (; !(function = listed_function(unit, unit->next_list, address)); unit->next_list++) {
        if (unit->next_list == NESTINGS)
            return NULL;
        if (unit->next_list == OUTER && unit->is_skeleton)
            TRY(open_split_unit(index, unit));
        TRY(list_functions(index, unit, unit->split ? &unit->split->die : &unit->die, OUTER, 0));
    }
    if (!function->is_listed) {
        index->call_ranges.count = 0;
        TRY(list_calls(index, unit, &function->die, NULL, 0));
        function->range_count = index->call_ranges.count;
        TRY_ALLOC(function->ranges = (struct call_range *)arena_copy(
                      &index->arena, index->call_ranges.items,
                      function->range_count * sizeof *function->ranges));
        function->is_listed = true;
    }
    *ret = listed_call(function, address);
    return NULL;
}

static struct unit *find_unit(const struct source_index *index, uint64_t address)
{
    uint32_t place = 0;
    bool is_found = range_index_find_first(&index->unit_ranges, address, &place);
    return is_found && place < index->units.count ? &index->units.items[place] : NULL;
}

static const char *callee_name(Dwarf_Die *call)
{
    static const unsigned attributes[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    for (size_t i = 0; i < COUNT_OF(attributes); i++) {
        Dwarf_Attribute attribute;
        const char *name = dwarf_formstring(dwarf_attr_integrate(call, attributes[i], &attribute));
        if (name && name[0] && strnlen(name, MAX_NAME_SIZE + 1) <= MAX_NAME_SIZE)
            return name;
    }
    return "[unknown]";
}

static const struct source_place *new_place(struct source_index *index, struct source_place place)
{
    return (struct source_place *)arena_copy(&index->arena, &place, sizeof place);
}

static struct error *find_bare_place(struct source_index *index, struct inlined_call *call,
                                     const struct source_place **ret)
{
    static const struct source_place real_function;
    *ret = call ? call->bare_place : &real_function;
    if (*ret)
        return NULL;
    struct source_place place = {0};
    TRY(find_bare_place(index, call->outer, &place.caller));
    const char *name = callee_name(&call->die);
    if (index->scopes != INLINE_SCOPES_NONE)
        TRY(find_scoped_name(&index->scoped_names, &index->arena, &call->die, name,
                             &place.scoped_name));
    if (index->scopes == INLINE_SCOPES_SHOWN && place.scoped_name)
        name = MOVE(place.scoped_name);
    struct symbol **symbol = inlined_symbols_insert(&index->symbols, name, NULL);
    TRY_ALLOC(symbol);
    if (!*symbol) {
        *symbol = ARENA_NEW(&index->arena, struct symbol, 1);
        TRY_ALLOC(*symbol);
        (*symbol)->raw_name = name;
    }
    place.inlined = *symbol;
    TRY_ALLOC(*ret = new_place(index, place));
    call->bare_place = *ret;
    return NULL;
}

struct error *source_index_find_inlined(struct source_index *index, uint64_t address,
                                        const struct source_place **ret)
{
    *ret = NULL;
    struct unit *unit = find_unit(index, address);
    struct inlined_call *call = NULL;
    if (unit)
        TRY(find_call(index, unit, address, &call));
    return call ? find_bare_place(index, call, ret) : NULL;
}

bool source_index_recall_inlined(const struct source_index *index, uint64_t address,
                                 const struct source_place **ret)
{
    *ret = NULL;
    const struct unit *unit = find_unit(index, address);
    if (!unit)
        return true;
    enum nesting next_list = unit->next_list;
    const struct dwarf_function *function = listed_function(unit, next_list, address);
    if (!function || !function->is_listed)
        return !function && next_list == NESTINGS;
    const struct inlined_call *call = listed_call(function, address);
    *ret = call ? call->bare_place : NULL;
    return !call || *ret;
}

// libdw leaves a path relative where the compiler's include directory was.
static struct error *complete_path(struct source_index *index, struct unit *unit, const char **path)
{
    if (!*path || (*path)[0] == '/')
        return NULL;
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(&unit->die, DW_AT_comp_dir, &attribute));
    if (!folder || folder[0] != '/')
        return NULL;
    const char **known = full_paths_insert(&index->paths, *path, NULL);
    TRY_ALLOC(known);
    if (!*known)
        *known = arena_printf(&index->arena, "%s/%s", folder, *path);
    *path = *known;
    TRY_ALLOC(*path);
    return NULL;
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name, Dwarf_Word otherwise)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : otherwise;
}

// A place at that file and line inside `call`, followed by the sites of the calls that led to it.
static struct error *make_place(struct source_index *index, struct unit *unit,
                                struct inlined_call *call, struct source_place place,
                                const struct source_place **ret)
{
    if (call && !call->call_site) {
        struct source_place site = {.line = number_of(&call->die, DW_AT_call_line, 0)};
        Dwarf_Files *files = NULL;
        if (dwarf_getsrcfiles(&unit->die, &files, NULL) == 0)
            site.file =
                dwarf_filesrc(files, number_of(&call->die, DW_AT_call_file, SIZE_MAX), NULL, NULL);
        TRY(make_place(index, unit, call->outer, site, &call->call_site));
    }
    const struct source_place *bare = NULL;
    TRY(find_bare_place(index, call, &bare));
    place.inlined = bare->inlined;
    place.scoped_name = bare->scoped_name;
    place.caller = call ? call->call_site : NULL;
    TRY(complete_path(index, unit, &place.file));
    *ret = new_place(index, place);
    TRY_ALLOC(*ret);
    return NULL;
}

struct error *source_index_find(struct source_index *index, uint64_t address,
                                const struct source_place **ret)
{
    *ret = NULL;
    struct unit *unit = find_unit(index, address);
    if (!unit)
        return NULL;
    TRY(dwarf_file_need_lines(&index->file));
    const struct source_place **known = known_places_insert(&index->places, address, NULL);
    TRY_ALLOC(known);
    if (!*known) {
        struct inlined_call *call = NULL;
        TRY(find_call(index, unit, address, &call));
        Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
        struct source_place place = {.file = row ? dwarf_linesrc(row, NULL, NULL) : NULL};
        int line = 0;
        if (row && dwarf_lineno(row, &line) == 0)
            place.line = line;
        TRY(make_place(index, unit, call, place, known));
    }
    *ret = *known;
    return NULL;
}
