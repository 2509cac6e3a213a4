#include "symbols/symbol_table.h"

#include "base/containers/sort.h"
#include "base/pages.h"
#include "symbols/demangle.h"

// How many aliases of one address compete to name it.
#define MAX_ALIASES 1024
// How far back to look for a function that encloses smaller ones.
#define MAX_ENCLOSED 16
#define SIGNPOST_SPACING 8
#define RADIX 8192
#define MOST_RUNS_MERGED 512

static bool starts_before(const struct table_entry *a, const struct table_entry *b)
{
    return a->address < b->address;
}
DEFINE_SORT(merge_entries, struct table_entry, starts_before)

// A stable sort. A file's symbols are in no order, but their addresses differ in few bits, so a
// radix sort takes two or three passes. The kernel's come as a few sorted runs, and are merged.
static bool sort_entries(struct table_entry *entries, size_t count)
{
    uint64_t varying = 0;
    size_t runs = 1;
    for (size_t i = 1; i < count; i++) {
        varying |= entries[i].address ^ entries[i - 1].address;
        runs += entries[i].address < entries[i - 1].address;
    }
    if (runs <= MOST_RUNS_MERGED || count > UINT32_MAX)
        return merge_entries(entries, count);
    AUTO_FREE struct table_entry *scratch = malloc(count * sizeof *entries);
    if (!scratch)
        return false;
    pages_populate((uint8_t *)scratch, count * sizeof *entries);
    struct table_entry *from = entries;
    while (varying) {
        struct table_entry *to = from == entries ? scratch : entries;
        unsigned shift = (unsigned)__builtin_ctzll(varying);
        varying &= ~((uint64_t)(RADIX - 1) << shift);
        uint32_t starts[RADIX + 1] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(from[i].address >> shift) % RADIX + 1]++;
        for (size_t digit = 1; digit < RADIX; digit++)
            starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < count; i++)
            to[starts[(from[i].address >> shift) % RADIX]++] = from[i];
        from = to;
    }
    if (from != entries)
        memcpy(entries, from, count * sizeof *entries);
    return true;
}

struct error *symbol_table_finish(struct symbol_table *table)
{
    struct table_entry *entries = table->entries.items;
    size_t count = table->entries.count;
    TRY_ALLOC(sort_entries(entries, count));
    TRY_ALLOC(vector_resize(&table->signposts, (count + SIGNPOST_SPACING - 1) / SIGNPOST_SPACING));
    for (size_t i = 0; i < table->signposts.count; i++)
        table->signposts.items[i] = entries[i * SIGNPOST_SPACING].address;
    uint64_t next_start = UINT64_MAX;
    for (size_t i = count; i-- > 0;) {
        struct table_entry *entry = &entries[i];
        const struct table_entry *next = i + 1 < count ? entry + 1 : NULL;
        bool has_alias = next && next->address == entry->address;
        if (next && !has_alias)
            next_start = next->address;
        if (!entry->is_open)
            continue;
        // As in perf, of several aliases without a size only the last is given one.
        if (has_alias && next->is_dynamic == entry->is_dynamic)
            entry->size = 0;
        else
            entry->size = MINIMUM(entry->size, next_start - entry->address);
    }
    return NULL;
}

void symbol_table_free(struct symbol_table *table)
{
    vector_free(&table->entries);
    vector_free(&table->signposts);
}

static int standing(const struct table_entry *entry)
{
    return (entry->size > 0) << 3 | !entry->is_label << 2 | entry->binding;
}

// Among equals, fewer leading underscores win, and then the longer name.
static int64_t name_merit(const struct symbol_table *table, const struct table_entry *entry,
                          struct buffer *room)
{
    const char *name = table->keep_mangled ? entry->name : demangle(entry->name, room);
    size_t length = strnlen(name, MAX_DEMANGLED_SIZE);
    size_t underscores = 0;
    while (underscores < length && name[underscores] == '_')
        underscores++;
    return (int64_t)length - (int64_t)(underscores * UINT32_MAX);
}

// Choosing can mean demangling, so it is put off until an address is looked up, and remembered in
// the last of the aliases. Threads that race here store the same value.
static struct error *choose_alias(struct symbol_table *table, struct table_entry *last,
                                  const struct table_entry **ret)
{
    uint16_t choice = __atomic_load_n(&last->choice, __ATOMIC_RELAXED);
    if (choice) {
        *ret = last - (choice - 1);
        return NULL;
    }
    const struct table_entry *best = last;
    while (best > table->entries.items && best[-1].address == last->address &&
           last - best < MAX_ALIASES - 1)
        best--;
    SCOPED(buffer_free) struct buffer room = {0};
    for (const struct table_entry *rival = best + 1; rival <= last; rival++) {
        if (standing(rival) > standing(best) ||
            (standing(rival) == standing(best) &&
             name_merit(table, rival, &room) > name_merit(table, best, &room)))
            best = rival;
    }
    TRY(buffer_check(&room));
    __atomic_store_n(&last->choice, last - best + 1, __ATOMIC_RELAXED);
    *ret = best;
    return NULL;
}

// How many entries start at or before the address.
static size_t count_up_to(const struct symbol_table *table, uint64_t address)
{
    const uint64_t *signposts = table->signposts.items;
    if (!table->signposts.count)
        return 0;
    size_t post = 0;
    for (size_t left = table->signposts.count; left > 1; left -= left / 2) {
        __builtin_prefetch(&signposts[post + left / 4]);
        __builtin_prefetch(&signposts[post + left / 2 + left / 4]);
        post += signposts[post + left / 2] <= address ? left / 2 : 0;
    }
    size_t first = post * SIGNPOST_SPACING;
    size_t count = first;
    for (size_t i = first; i < MINIMUM(first + SIGNPOST_SPACING, table->entries.count); i++)
        count += table->entries.items[i].address <= address;
    return count;
}

struct error *symbol_table_find(struct symbol_table *table, uint64_t address,
                                struct margins *margins, const struct table_entry **ret)
{
    struct table_entry *entries = table->entries.items;
    size_t end = count_up_to(table, address);
    if (end < table->entries.count)
        margins_stop_at(margins, address, entries[end].address);
    for (unsigned tried = 0; end && tried <= MAX_ENCLOSED; tried++) {
        struct table_entry *last = &entries[--end];
        uint32_t longest = last->size;
        for (unsigned i = 1; i < MAX_ALIASES && end && entries[end - 1].address == last->address;
             i++) {
            end--;
            longest = MAXIMUM(longest, entries[end].size);
        }
        margins_stop_at(margins, address, last->address);
        if (address - last->address >= longest) {
            margins_stop_at(margins, address, last->address + longest);
            continue;
        }
        TRY(choose_alias(table, last, ret));
        margins_stop_at(margins, address, last->address + (*ret)->size);
        if (address - last->address < (*ret)->size)
            return NULL;
    }
    *ret = NULL;
    return NULL;
}

const struct table_entry *symbol_table_named(const struct symbol_table *table, const char *name)
{
    VECTOR_FOR_EACH(entry, &table->entries)
        if (strcmp(entry->name, name) == 0)
            return entry;
    return NULL;
}
