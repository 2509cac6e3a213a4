#include "symbols/binary_parts.h"
#include "symbols/files/file_names.h"
#include "symbols/kernel/names.h"
#include "symbols/stored/functions.h"
#include "symbols/stored/stored_names.h"

// Puts a source last. NULL without memory.
static struct name_source *add_source(struct binary_parts *parts,
                                      const struct name_source_type *type,
                                      struct name_source *parent)
{
    struct name_source *source = calloc(1, type->size);
    if (!source)
        return NULL;
    *source = (struct name_source){type, &parts->identity, parent};
    brief_mutex_init(&source->lock);
    struct name_source **place = parts->sources;
    while (*place)
        place++;
    return *place = source;
}

static struct error *add_recorded_sources(struct binary_parts *parts)
{
    bool borrows = parts->identity.key.kind == BINARY_JIT && parts->parent;
    struct name_source *lender = borrows ? parts_of(parts->parent)->stored : NULL;
    TRY_ALLOC(parts->stored = add_source(parts, &stored_names, lender));
    TRY_ALLOC(add_source(parts, &embedded_names, NULL));
    return NULL;
}

static struct error *add_own_sources(struct binary_parts *parts)
{
    enum binary_kind kind = parts->identity.key.kind;
    struct name_source *kernel = parts->parent ? parts_of(parts->parent)->kernel : NULL;
    if (kind == BINARY_KERNEL)
        TRY_ALLOC(parts->kernel = add_source(parts, &kernel_names, NULL));
    if (kind == BINARY_MODULE)
        TRY_ALLOC(add_source(parts, &module_names, kernel));
    if (key_is_of_functions(&parts->identity.key))
        TRY_ALLOC(parts->functions = add_source(parts, &function_names, NULL));
    else if (kind == BINARY_FILE || kind == BINARY_VDSO || kind == BINARY_MODULE)
        TRY_ALLOC(parts->file = add_source(parts, &file_names, kernel));
    for (enum jit_format format = 0; kind == BINARY_JIT && format < JIT_FORMATS; format++)
        TRY_ALLOC(parts->logs[format] = add_source(parts, &jit_log_names, NULL));
    return NULL;
}

// A file that the user names for the kernel outranks what the recording stores.
static bool is_overridden(const struct binary_identity *identity)
{
    const struct symbol_options *options = &identity->origin->context->options;
    return (identity->key.kind == BINARY_KERNEL && (options->vmlinux || options->kallsyms)) ||
           (identity->key.kind == BINARY_MODULE && options->kallsyms);
}

static struct error *add_sources(struct binary_parts *parts)
{
    if (is_overridden(&parts->identity)) {
        TRY(add_own_sources(parts));
        return add_recorded_sources(parts);
    }
    TRY(add_recorded_sources(parts));
    return add_own_sources(parts);
}

struct error *binary_create(struct origin *origin, const struct binary_key *key,
                            struct binary *parent, const char *vmlinux, struct binary **ret)
{
    struct binary_parts *parts = malloc(sizeof *parts);
    TRY_ALLOC(parts);
    *parts = (struct binary_parts){
        .identity = {{key->kind}, *key, origin_retain(origin)},
        .parent = parent ? binary_retain(parent) : NULL,
        .references = 1,
    };
    struct binary_identity *identity = &parts->identity;
    symbol_pool_init(&identity->symbols);
    brief_mutex_init(&identity->facts_lock);
    OWNED(binary) *binary = &identity->binary;
    TRY_ALLOC(identity->key.path = arena_string(&parts->text, key->path));
    TRY(binary_key_name(&identity->key, &parts->text, binary));
    if (vmlinux)
        TRY_ALLOC(identity->vmlinux = arena_string(&parts->text, vmlinux));
    // perf calls the kernel by its file if the table of build ids does.
    if (vmlinux && strcmp(binary->path, KERNEL_NAME) == 0) {
        binary->path = identity->vmlinux;
        binary->short_name = "[kernel.vmlinux]";
    }
    TRY(add_sources(parts));
    *ret = MOVE(binary);
    return NULL;
}

struct binary *binary_retain(struct binary *binary)
{
    atomic_fetch_add(&parts_of(binary)->references, 1);
    return binary;
}

void binary_release(struct binary *binary)
{
    while (binary && atomic_fetch_sub(&parts_of(binary)->references, 1) == 1) {
        struct binary_parts *parts = parts_of(binary);
        for (struct name_source **source = parts->sources; *source; source++) {
            if ((*source)->type->destroy)
                (*source)->type->destroy(*source);
            free(*source);
        }
        symbol_pool_free(&parts->identity.symbols);
        origin_release(parts->identity.origin);
        arena_free(&parts->text);
        binary = parts->parent;
        free(parts);
    }
}

static struct symbol_context *context_of(struct binary *binary)
{
    return parts_of(binary)->identity.origin->context;
}

static struct error *ask_sources(struct binary *binary, uint64_t offset, uint64_t time,
                                 struct name_answer *answer)
{
    for (struct name_source **source = parts_of(binary)->sources;
         *source && !answer->symbol && !answer->is_final; source++)
        TRY((*source)->type->find(*source, offset, time, answer));
    return NULL;
}

const struct symbol *binary_find_symbol_around(struct binary *binary, uint64_t offset,
                                               uint64_t time, struct offset_range *ret)
{
    struct name_answer answer = {.margins = NO_BOUNDS};
    if (!context_survives(context_of(binary), ask_sources(binary, offset, time, &answer)))
        answer = (struct name_answer){0};
    uint64_t room = UINT64_MAX - offset;
    ret->start = offset - MINIMUM(answer.margins.before, offset);
    ret->end = answer.margins.after < room ? offset + answer.margins.after + 1 : UINT64_MAX;
    return answer.symbol;
}

const struct symbol *binary_find_symbol(struct binary *binary, uint64_t offset, uint64_t time)
{
    struct offset_range around;
    return binary_find_symbol_around(binary, offset, time, &around);
}

static const struct source_place *find_place(struct binary *binary, uint64_t offset, uint64_t time,
                                             bool wants_lines)
{
    const struct source_place *place = NULL;
    for (struct name_source **source = parts_of(binary)->sources; *source && !place; source++)
        if ((*source)->type->find_place)
            place = (*source)->type->find_place(*source, offset, time, wants_lines);
    return place;
}

const struct source_place *binary_find_source(struct binary *binary, uint64_t offset, uint64_t time)
{
    return find_place(binary, offset, time, true);
}

const struct source_place *binary_find_inlined(struct binary *binary, uint64_t offset)
{
    return find_place(binary, offset, 0, false);
}

// A pool that lasts as long as the symbol, which other binaries may have too.
static struct symbol_pool *pool_for(struct binary *binary, const struct symbol *symbol)
{
    if (!symbol->size)
        return &context_of(binary)->inlined;
    struct binary *lender = binary->kind == BINARY_JIT ? parts_of(binary)->parent : NULL;
    return &parts_of(lender ?: binary)->identity.symbols;
}

void symbols_demangle(struct binary *binary, struct symbol_list symbols)
{
    struct symbol_context *context = context_of(binary);
    for (size_t at = 0; !context->options.keep_mangled && at < symbols.count;) {
        struct symbol_pool *pool = pool_for(binary, symbols.items[at]);
        struct symbol_list mangled = {symbols.items};
        for (; at < symbols.count && pool_for(binary, symbols.items[at]) == pool; at++) {
            if (!symbols.items[at]->shown_name)
                mangled.items[mangled.count++] = symbols.items[at];
        }
        if (mangled.count && !context_survives(context, symbol_pool_demangle(pool, mangled)))
            return;
    }
}

const char *symbol_name(struct binary *binary, const struct symbol *symbol)
{
    const char *shown = atomic_load_explicit(&symbol->shown_name, memory_order_acquire);
    if (LIKELY(shown))
        return shown;
    symbols_demangle(binary, (struct symbol_list){&symbol, 1});
    return atomic_load(&symbol->shown_name) ?: symbol->raw_name;
}

struct object_file *binary_object_file(struct binary *binary)
{
    struct binary_parts *parts = parts_of(binary);
    if (parts->kernel)
        return kernel_source_vmlinux(parts->kernel);
    return parts->file ? file_source_object(parts->file) : NULL;
}

bool binary_has_places(struct binary *binary)
{
    if (parts_of(binary)->functions || binary->kind == BINARY_JIT)
        return true;
    struct object_file *file = binary->kind == BINARY_MODULE ? NULL : binary_object_file(binary);
    return file && object_file_has_places(file);
}

void binary_preload_places(struct binary *binary)
{
    if (parts_of(binary)->file)
        file_source_preload_places(parts_of(binary)->file);
}

struct elf_image *binary_image(struct binary *binary)
{
    struct object_file *file = binary_object_file(binary);
    return file ? object_file_image(file) : NULL;
}

enum binary_status binary_status(struct binary *binary)
{
    enum binary_status status = BINARY_MISSING;
    for (struct name_source **source = parts_of(binary)->sources; *source; source++) {
        enum binary_status own = (*source)->type->status(*source);
        if (own == BINARY_NAMED)
            return own;
        if (status == BINARY_MISSING)
            status = own;
    }
    return status;
}

void binary_preload(struct binary *binary)
{
    struct binary_parts *parts = parts_of(binary);
    // It may have no samples, so nothing is downloaded and no notice is given of it.
    if (parts->kernel &&
        (is_overridden(&parts->identity) || !identity_has_recorded_names(&parts->identity)))
        kernel_source_kallsyms(parts->kernel);
}
