#include "symbols/files/object.h"

#include "base/parallel.h"
#include "symbols/dwarf/source_index.h"
#include "symbols/elf/plt.h"
#include "symbols/elf/symbols.h"
#include "symbols/files/process.h"
#include "symbols/go/places.h"

// A part needs only parts above it, so their locks are always taken in one order.
struct object_file {
    struct symbol_context *context;
    struct file_request request;
    struct arena request_text;
    atomic_bool has_had_notice;

    struct {
        struct once once;
        struct found_file found;
    } code;
    struct {
        struct once once;
        struct elf_image *image;
    } debug;
    struct {
        struct once once; // Afterwards its lock guards the places.
        struct go_table table;
        struct go_places places;
    } go;
    struct {
        struct once once;
        struct symbol_table table;
        struct stub_sections stub_sections;
        struct elf_image *mini_debug_image;
        bool is_whole, is_stripped;
    } symbols;
    struct {
        struct once once;
        struct symbol_table table;
        struct arena names;
    } stubs;
    struct {
        struct once once;
        pthread_mutex_t lock; // Of searches.
        struct source_index *index;
    } dwarf;
    struct {
        struct once once;
        struct cfi_table table;
    } eh_frame, debug_frame;
};

DEFINE_OWNED(object_file, object_file_destroy)

struct object_file *object_file_create(struct symbol_context *context,
                                       const struct file_request *request)
{
    OWNED(object_file) *file = calloc(1, sizeof *file);
    if (!file)
        return NULL;
    file->context = context;
    brief_mutex_init(&file->dwarf.lock);
    file->symbols.table.keep_mangled = context->options.keep_mangled;
    struct file_request *copy = &file->request;
    *copy = *request;
    const char **texts[] = {&copy->path, &copy->short_name, &copy->release, &copy->arch};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        *texts[i] = arena_string(&file->request_text, *texts[i]);
        if (!*texts[i])
            return NULL;
    }
    return MOVE(file);
}

void object_file_destroy(struct object_file *file)
{
    if (!file)
        return;
    cfi_table_free(&file->eh_frame.table);
    cfi_table_free(&file->debug_frame.table);
    source_index_close(file->dwarf.index);
    go_places_free(&file->go.places);
    arena_free(&file->stubs.names);
    symbol_table_free(&file->stubs.table);
    symbol_table_free(&file->symbols.table);
    elf_image_close(file->symbols.mini_debug_image);
    elf_image_close(file->debug.image);
    elf_image_close(file->code.found.image);
    arena_free(&file->request_text);
    free(file);
}

const struct file_request *object_file_request(const struct object_file *file)
{
    return &file->request;
}

struct elf_image *object_file_image(struct object_file *file)
{
    LOAD_ONCE(&file->code.once, file->context,
              find_file(file->context, &file->request, &file->code.found));
    return file->code.found.image;
}

struct error *object_file_open_mapped(struct object_file *file, const struct mmap_record *mmap)
{
    if (!once_begin(&file->code.once))
        return NULL;
    file->request.pid = mmap->pid;
    OWNED(elf_image) *image = NULL;
    struct error *error =
        process_open_mapped(mmap, &file->request.build_id, &file->context->descriptors, &image);
    // Its path in /proc ends with the process, so without a descriptor a search does better.
    if (image && (image->fd >= 0 || image->memory.bytes)) {
        file->code.found.image = MOVE(image);
        once_end(&file->code.once);
    } else {
        once_give_up(&file->code.once);
    }
    return error;
}

bool object_file_is_mismatched(struct object_file *file)
{
    return !object_file_image(file) && file->code.found.saw_other_build;
}

bool object_file_take_notice(struct object_file *file)
{
    return !atomic_exchange(&file->has_had_notice, true);
}

enum file_state object_file_state(struct object_file *file)
{
    const struct elf_image *image = once_is_done(&file->code.once) ? file->code.found.image : NULL;
    return image ? elf_image_state(image) : FILE_GONE;
}

static struct error *load_debug_image(struct object_file *file)
{
    struct elf_image *image = object_file_image(file);
    return image ? find_debug_file(file->context, &file->request, image, &file->debug.image) : NULL;
}

static struct elf_image *object_file_debug_image(struct object_file *file)
{
    LOAD_ONCE(&file->debug.once, file->context, load_debug_image(file));
    return file->debug.image;
}

static struct error *load_go_table(struct object_file *file)
{
    struct elf_image *image = object_file_image(file);
    return image ? go_table_load(image, &file->go.table) : NULL;
}

const struct go_table *object_file_go_table(struct object_file *file)
{
    LOAD_ONCE(&file->go.once, file->context, load_go_table(file));
    return file->go.table.function_count ? &file->go.table : NULL;
}

// The image that has a .symtab, or NULL. The last resort is MiniDebugInfo: a compressed ELF file
// inside the binary, with the symbols that .dynsym lacks.
static struct error *find_full_symbols(struct object_file *file, struct elf_image *code,
                                       struct elf_image **ret)
{
    *ret = file->request.kind == BINARY_KERNEL ? NULL : object_file_debug_image(file);
    if (!*ret || !elf_image_section_of_type(*ret, SHT_SYMTAB))
        *ret = code;
    if (elf_image_section_of_type(*ret, SHT_SYMTAB))
        return NULL;
    struct span packed;
    TRY(elf_image_load(code, elf_image_section(code, ".gnu_debugdata"), &packed));
    if (packed.size)
        TRY(elf_image_from_bytes(code->path, packed, &file->symbols.mini_debug_image));
    *ret = file->symbols.mini_debug_image;
    return NULL;
}

static struct error *load_symbols(struct object_file *file)
{
    struct elf_image *code = object_file_image(file);
    if (!code)
        return NULL;
    struct symbol_table *table = &file->symbols.table;
    struct elf_image *full = NULL;
    TRY(find_full_symbols(file, code, &full));
    if (full)
        TRY(elf_symbols_add(full, SHT_SYMTAB, code, table));
    if (!table->entries.count && object_file_go_table(file))
        TRY(go_table_add_symbols(&file->go.table, table));
    file->symbols.is_stripped = !table->entries.count;
    if (file->request.kind != BINARY_KERNEL)
        TRY(elf_symbols_add(code, SHT_DYNSYM, code, table));
    TRY(symbol_table_finish(table));
    if (file->request.kind != BINARY_MODULE)
        file->symbols.stub_sections = stub_sections_of(code);
    file->symbols.is_whole = true;
    return NULL;
}

struct symbol_table *object_file_symbols(struct object_file *file)
{
    LOAD_ONCE(&file->symbols.once, file->context, load_symbols(file));
    return file->symbols.is_whole ? &file->symbols.table : NULL;
}

bool object_file_is_stripped(struct object_file *file)
{
    return object_file_symbols(file) && file->symbols.is_stripped;
}

static struct error *load_stubs(struct object_file *file)
{
    return plt_read(object_file_image(file), &file->symbols.table, &file->stubs.names,
                    &file->stubs.table);
}

struct error *object_file_find_stub(struct object_file *file, uint64_t address,
                                    struct margins *margins, const struct table_entry **ret)
{
    *ret = NULL;
    if (!stub_sections_hold(&file->symbols.stub_sections, address, margins))
        return NULL;
    LOAD_ONCE(&file->stubs.once, file->context, load_stubs(file));
    return symbol_table_find(&file->stubs.table, address, margins, ret);
}

static struct error *load_dwarf(struct object_file *file)
{
    // A module's DWARF would first have to be relocated.
    if (file->request.kind == BINARY_MODULE || !object_file_image(file))
        return NULL;
    struct elf_image *image = object_file_debug_image(file);
    if (!image || !has_debug_information(image))
        image = object_file_image(file);
    if (!has_debug_information(image))
        return NULL;
    OWNED(elf_image) *shared = NULL;
    TRY(find_shared_debug_file(file->context, &file->request, image, &shared));
    struct symbol_context *context = file->context;
    struct split_search search = {context->options.symfs ?: "",
                                  {file->request.path, image->path},
                                  &context->descriptors,
                                  context->notifier};
    return source_index_open(image, shared, &search, context->options.inline_scopes,
                             &file->dwarf.index);
}

static bool has_dwarf(struct object_file *file)
{
    LOAD_ONCE(&file->dwarf.once, file->context, load_dwarf(file));
    return file->dwarf.index != NULL;
}

bool object_file_has_places(struct object_file *file)
{
    return has_dwarf(file) || object_file_go_table(file);
}

static const struct source_place *find_go_place(struct object_file *file, uint64_t address,
                                                bool wants_lines)
{
    LOCK_SCOPE(&file->go.once.lock);
    const struct source_place *place = NULL;
    if (!atomic_load(&file->context->is_out_of_memory))
        context_survives(file->context, go_places_find(&file->go.places, &file->go.table, address,
                                                       wants_lines, &place));
    return place;
}

// After a failure the index may be half updated, so it is not searched again.
static const struct source_place *find_dwarf_place(struct object_file *file, uint64_t address,
                                                   bool wants_lines)
{
    struct source_index *index = file->dwarf.index;
    const struct source_place *place = NULL;
    LOCK_SCOPE(&file->dwarf.lock);
    if (!atomic_load(&file->context->is_out_of_memory))
        context_survives(file->context, wants_lines
                                            ? source_index_find(index, address, &place)
                                            : source_index_find_inlined(index, address, &place));
    return place;
}

const struct source_place *object_file_find_place(struct object_file *file, uint64_t address,
                                                  bool wants_lines)
{
    if (!has_dwarf(file))
        return object_file_go_table(file) ? find_go_place(file, address, wants_lines) : NULL;
    const struct source_place *place = NULL;
    return !wants_lines && source_index_recall_inlined(file->dwarf.index, address, &place)
               ? place
               : find_dwarf_place(file, address, wants_lines);
}

static struct error *load_debug_frame(struct object_file *file, struct elf_image *image)
{
    return cfi_load_debug_frame(
        elf_image_section(image, ".debug_frame") ? image : object_file_debug_image(file),
        &file->debug_frame.table);
}

bool object_file_find_cfi(struct object_file *file, uint64_t address, struct cfi_entry *ret)
{
    struct elf_image *image = object_file_image(file);
    LOAD_ONCE(&file->eh_frame.once, file->context, cfi_load_eh_frame(image, &file->eh_frame.table));
    if (cfi_table_find(&file->eh_frame.table, address, ret))
        return true;
    LOAD_ONCE(&file->debug_frame.once, file->context, load_debug_frame(file, image));
    return cfi_table_find(&file->debug_frame.table, address, ret);
}
