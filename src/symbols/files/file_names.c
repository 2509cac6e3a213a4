#include "symbols/files/file_names.h"

#include "symbols/kernel/names.h"

struct file_names {
    struct name_source source;

    struct once object_once, notices_once;
    struct object_file *object; // While recording it is this source's own, so that it goes with it.

    struct once symbols_once;
    struct table_symbols symbols;
    const struct elf_image *layout; // Turns offsets into addresses, where they differ.
    bool is_stripped;
};

static struct file_names *file_of(struct name_source *source)
{
    return CONTAINER_OF(source, struct file_names, source);
}

static bool is_own_vdso_likely(const struct file_names *file)
{
    const struct binary_identity *vdso = file->source.identity;
    const struct origin *origin = vdso->origin;
    bool is_same_width = vdso->key.instance == (sizeof(void *) == sizeof(uint32_t));
    return is_same_width && origin_is_this_release(origin) &&
           (origin->os_release[0] || origin->context->options.is_live ||
            kernel_source_kallsyms(file->source.parent));
}

static struct file_request request_of(const struct file_names *file)
{
    struct binary_identity *identity = file->source.identity;
    const struct binary_key *key = &identity->key;
    struct recorded_facts facts = identity_facts(identity);
    bool is_live = identity->origin->context->options.is_live;
    return (struct file_request){
        .kind = key->kind,
        .path = key->path,
        .short_name = identity->binary.short_name,
        .release = "",
        .build_id = facts.build_id,
        .size = facts.file_size,
        .checksum = facts.checksum,
        .inode = is_live && key->kind == BINARY_FILE ? key->instance : 0,
        .arch = identity->origin->arch,
        .takes_own_vdso =
            key->kind == BINARY_VDSO && (facts.build_id.size || is_own_vdso_likely(file)),
    };
}

static void tell_of_mismatch(struct binary_identity *identity, const struct file_request *request)
{
    char id[BUILD_ID_TEXT_SIZE];
    notify(
        identity->origin->context->notifier, "%s is not the build that was recorded (%s%s), so %s",
        identity->binary.path, request->build_id.size ? "build id " : "it has no build id",
        build_id_text(&request->build_id, id),
        identity_has_recorded_names(identity) ? "only the names stored in the recording are used"
                                              : "it is not used: give the right one with --symfs");
}

// With nothing to check it against, a file is used as perf would use it, but not in silence if
// there is reason for doubt. NULL if there is none.
static const char *doubt_about(const struct binary_identity *identity,
                               const struct file_request *request, const struct elf_image *image)
{
    const struct origin *origin = identity->origin;
    const struct symbol_options *options = &origin->context->options;
    if (!image || request->build_id.size || request->size || !identity->key.instance ||
        request->kind != BINARY_FILE || options->symfs || options->is_live)
        return NULL;
    if (image->status.st_ino != identity->key.instance && !origin_is_this_release(origin))
        return "the recording is from another system";
    bool is_newer = !origin->header->is_pipe && origin->header->modified_at &&
                    image->status.st_mtime > origin->header->modified_at;
    return is_newer ? "the file is newer than the recording" : NULL;
}

static struct error *make_object(struct file_names *file)
{
    struct origin *origin = file->source.identity->origin;
    struct file_request request = request_of(file);
    TRY_ALLOC(file->object = origin->context->options.is_live
                                 ? object_file_create(origin->context, &request)
                                 : file_cache_object(origin->cache, &request));
    return NULL;
}

// Nothing is searched for yet. NULL without memory.
static struct object_file *object_of(struct file_names *file)
{
    LOAD_ONCE(&file->object_once, source_context(&file->source), make_object(file));
    return file->object;
}

struct object_file *file_source_object(struct name_source *source)
{
    struct file_names *file = file_of(source);
    struct object_file *object = object_of(file);
    if (object && once_begin(&file->notices_once)) {
        const struct file_request *request = object_file_request(object);
        const char *doubt = doubt_about(source->identity, request, object_file_image(object));
        if (doubt && object_file_take_notice(object))
            notify(source_context(source)->notifier,
                   "%s may give wrong names: no build id was recorded for it, and %s",
                   source->identity->binary.path, doubt);
        if (object_file_is_mismatched(object) && object_file_take_notice(object))
            tell_of_mismatch(source->identity, request);
        once_end(&file->notices_once);
    }
    return object;
}

void file_source_preload_places(struct name_source *source)
{
    struct object_file *object = object_of(file_of(source));
    if (object)
        object_file_has_places(object);
}

bool file_source_is_doubted(struct name_source *source)
{
    struct object_file *object = object_of(file_of(source));
    return object &&
           doubt_about(source->identity, object_file_request(object), object_file_image(object));
}

struct error *file_source_open_mapped(struct name_source *source, const struct mmap_record *mmap)
{
    struct object_file *object = object_of(file_of(source));
    return object ? object_file_open_mapped(object, mmap) : error_no_memory();
}

enum file_state file_source_state(struct name_source *source)
{
    struct object_file *object = object_of(file_of(source));
    return object ? object_file_state(object) : FILE_GONE;
}

static struct error *load_symbols(struct file_names *file)
{
    struct object_file *object = file_source_object(&file->source);
    TRY_ALLOC(object);
    file->is_stripped = object_file_is_stripped(object);
    if (file->source.identity->key.kind != BINARY_MODULE)
        file->layout = object_file_image(object);
    return table_symbols_init(&file->symbols, object_file_symbols(object));
}

static bool has_symbols(struct file_names *file)
{
    LOAD_ONCE(&file->symbols_once, source_context(&file->source), load_symbols(file));
    return file->symbols.table != NULL;
}

static bool address_in_file(const struct elf_image *image, uint64_t offset, struct margins *margins,
                            uint64_t *ret)
{
    for (size_t i = 0; i < image->segment_count; i++) {
        const struct elf_segment *segment = &image->segments[i];
        if (segment->type == PT_LOAD) {
            margins_stop_at(margins, offset, segment->offset);
            margins_stop_at(margins, offset, segment->offset + segment->file_size);
        }
    }
    if (!image->segment_count)
        *margins = NO_MARGINS;
    return elf_image_address_of(image, offset, ret);
}

static struct error *find_in_file(struct name_source *self, uint64_t offset, uint64_t time,
                                  struct name_answer *answer)
{
    (void)time;
    struct file_names *file = file_of(self);
    struct binary_identity *identity = self->identity;
    bool has_table = has_symbols(file);
    // The stored names leave it to this file only if it is as stripped as theirs was.
    if (!file->is_stripped && atomic_load(&identity->origin->has_names_notes))
        answer->margins = NO_MARGINS;
    uint64_t address = offset;
    if (!has_table ||
        (file->layout && !address_in_file(file->layout, offset, &answer->margins, &address)))
        return NULL;
    TRY(table_symbols_find(&file->symbols, &identity->symbols, offset, address, &answer->margins,
                           &answer->symbol));
    if (answer->symbol)
        return NULL;
    const struct table_entry *stub = NULL;
    TRY(object_file_find_stub(file->object, address, &answer->margins, &stub));
    if (!stub)
        return NULL;
    return symbol_pool_intern(&identity->symbols, stub->address - (address - offset), stub->size,
                              stub->name, &answer->symbol);
}

static const struct source_place *find_place(struct name_source *self, uint64_t offset,
                                             uint64_t time, bool wants_lines)
{
    (void)time;
    struct object_file *object =
        self->identity->key.kind == BINARY_MODULE ? NULL : file_source_object(self);
    uint64_t address = 0;
    if (!object || !object_file_has_places(object) ||
        !elf_image_address_of(object_file_image(object), offset, &address))
        return NULL;
    return object_file_find_place(object, address, wants_lines);
}

// A module's file is not what ran: its calls and addresses are yet to be relocated.
static struct error *find_code(struct name_source *self, uint64_t offset, const char *name,
                               struct machine_code *code)
{
    struct object_file *object =
        self->identity->key.kind == BINARY_MODULE ? NULL : file_source_object(self);
    struct elf_image *image = object ? object_file_image(object) : NULL;
    uint64_t address = 0;
    if (!image || file_source_is_doubted(self) || !elf_image_address_of(image, offset, &address))
        return NULL;
    code->bias = address - offset;
    code->machine = image->machine;
    struct cfi_entry entry;
    if (!name && object_file_find_cfi(object, address, &entry)) {
        // The entry of a signal trampoline begins a byte early, since no call returns to it.
        bool is_early =
            entry.is_signal_frame && image->machine != EM_AARCH64 && address > entry.start;
        code->start = entry.start + is_early - code->bias;
        code->size = entry.size - is_early;
    }
    if (code->size > MAX_FUNCTION_CODE)
        return NULL;
    return elf_image_copy_at(image, code->start + code->bias, code->size, &code->bytes);
}

static enum binary_status file_status(struct name_source *self)
{
    struct file_names *file = file_of(self);
    if (has_symbols(file))
        return file->is_stripped ? BINARY_STRIPPED : BINARY_NAMED;
    return file->object && object_file_is_mismatched(file->object) ? BINARY_MISMATCHED
                                                                   : BINARY_MISSING;
}

static void destroy_file(struct name_source *self)
{
    struct file_names *file = file_of(self);
    table_symbols_free(&file->symbols);
    if (source_context(self)->options.is_live)
        object_file_destroy(file->object);
}

const struct name_source_type file_names = {
    sizeof(struct file_names), find_in_file, find_place, file_status, destroy_file, find_code};
