#include "symbols/stored/embedded.h"

#include <stdatomic.h>

#include "base/parallel.h"
#include "base/text.h"

// simpleperf's mark, in place of the PROT_* bits, of a mapping of JIT code.
#define SIMPLEPERF_PROT_JIT 0x4000
#define UNKNOWN UINT64_MAX
// hiperf lists only what was sampled, and gives no size where its source had none.
#define MAX_GUESSED_SIZE (64 * KIB)

enum simpleperf_kind {
    KIND_KERNEL,
    KIND_MODULE,
    KIND_ELF,
    KIND_DEX,
    KIND_SYMBOL_MAP
};

struct embedded_file {
    uint64_t kind;
    uint64_t code_address, code_offset; // One place, in both terms. The offset may be UNKNOWN.
    struct code_history names;          // By address.
};

DEFINE_MAP(files_by_path, const char *, struct embedded_file *, hash_string, EQUAL_STRINGS)
DEFINE_MAP(files_by_number, uint64_t, struct embedded_file *, hash_u64, EQUAL_VALUES)

struct embedded_symbols {
    bool has_thumb_bit; // In the addresses of hiperf.
    atomic_bool has_files;
    pthread_mutex_t lock;
    struct arena arena;
    struct files_by_path by_path;
    struct files_by_number by_number;
};

// NULL without memory.
static struct embedded_file *add_file(struct embedded_symbols *symbols, struct span path)
{
    const char *text = arena_text(&symbols->arena, (const char *)path.bytes, path.size);
    struct embedded_file *file = ARENA_NEW(&symbols->arena, struct embedded_file, 1);
    struct embedded_file **known =
        text && file ? files_by_path_insert(&symbols->by_path, text, NULL) : NULL;
    if (!known)
        return NULL;
    atomic_store(&symbols->has_files, true);
    file->code_offset = UNKNOWN;
    if (!*known)
        *known = file;
    return *known;
}

static struct error *add_symbol(struct embedded_file *file, uint64_t address, uint64_t size,
                                struct span name)
{
    const char *text =
        arena_text(&file->names.arena, (const char *)name.bytes, MINIMUM(name.size, MAX_NAME_SIZE));
    TRY_ALLOC(text);
    if (!text[0])
        return NULL;
    return code_history_add_borrowed(&file->names, (struct code_range){address, size, 0, text});
}

static struct span take_string(struct cursor *bytes)
{
    return span_of_string(cursor_string(bytes));
}

static struct error *read_simpleperf_file(struct embedded_symbols *symbols, struct cursor *entry)
{
    struct embedded_file *file = add_file(symbols, take_string(entry));
    TRY_ALLOC(file);
    file->kind = cursor_u32(entry);
    file->code_address = cursor_u64(entry);
    for (uint32_t count = cursor_u32(entry); count && !entry->failed; count--) {
        uint64_t address = cursor_u64(entry);
        uint32_t size = cursor_u32(entry);
        TRY(add_symbol(file, address, size, take_string(entry)));
    }
    if (cursor_left(entry) && (file->kind == KIND_ELF || file->kind == KIND_MODULE))
        file->code_offset = cursor_u64(entry);
    return NULL;
}

struct proto_field {
    uint64_t number, value;
    struct cursor bytes;
};

static bool next_field(struct cursor *message, struct proto_field *ret)
{
    enum {
        VARINT,
        FIXED_64,
        DELIMITED,
        FIXED_32 = 5
    };
    if (!cursor_left(message))
        return false;
    uint64_t tag = cursor_varint(message);
    *ret = (struct proto_field){tag >> 3, .bytes = cursor_part(message, 0)};
    if ((tag & 7) == VARINT)
        ret->value = cursor_varint(message);
    else if ((tag & 7) == DELIMITED)
        ret->bytes = cursor_part(message, cursor_varint(message));
    else if ((tag & 7) == FIXED_64 || (tag & 7) == FIXED_32)
        cursor_skip(message, (tag & 7) == FIXED_64 ? sizeof(uint64_t) : sizeof(uint32_t));
    else
        cursor_fail(message);
    return !message->failed;
}

// Its last occurrence, which is the one that counts. Zero and empty if there is none.
static struct proto_field field_of(struct cursor message, uint64_t number)
{
    struct proto_field found = {.bytes = cursor_part(&message, 0)};
    for (struct proto_field field; next_field(&message, &field);)
        if (field.number == number)
            found = field;
    return found;
}

static struct span text_of(struct cursor message, uint64_t number)
{
    struct cursor bytes = field_of(message, number).bytes;
    return cursor_rest(&bytes);
}

static struct error *read_simpleperf_file2(struct embedded_symbols *symbols, struct cursor *entry)
{
    enum {
        PATH = 1,
        KIND,
        LOWEST_ADDRESS,
        SYMBOL,
        DEX_FILE,
        ELF_FILE,
        MODULE
    };
    enum {
        ADDRESS = 1,
        SIZE,
        NAME
    };
    struct embedded_file *file = add_file(symbols, text_of(*entry, PATH));
    TRY_ALLOC(file);
    for (struct proto_field field; next_field(entry, &field);) {
        if (field.number == KIND)
            file->kind = field.value;
        else if (field.number == LOWEST_ADDRESS)
            file->code_address = field.value;
        else if (field.number == ELF_FILE || field.number == MODULE)
            file->code_offset = field_of(field.bytes, 1).value;
        else if (field.number == SYMBOL)
            TRY(add_symbol(file, field_of(field.bytes, ADDRESS).value,
                           field_of(field.bytes, SIZE).value, text_of(field.bytes, NAME)));
    }
    return NULL;
}

static struct span take_counted(struct cursor *bytes)
{
    return cursor_span(bytes, cursor_u32(bytes));
}

static struct error *read_hiperf_file(struct embedded_symbols *symbols, struct cursor *bytes)
{
    struct embedded_file *file = add_file(symbols, take_counted(bytes));
    TRY_ALLOC(file);
    cursor_u32(bytes); // Its kind, whose numbers have changed over time.
    file->code_address = cursor_u64(bytes);
    file->code_offset = cursor_u64(bytes);
    file->kind = file->code_address == UNKNOWN ? KIND_KERNEL : KIND_ELF;
    take_counted(bytes); // The build id, as text.
    for (uint32_t count = cursor_u32(bytes); count && !bytes->failed; count--) {
        uint64_t address = cursor_u64(bytes) & ~(uint64_t)symbols->has_thumb_bit;
        uint32_t size = cursor_u32(bytes);
        struct span name = take_counted(bytes);
        struct cursor next = *bytes;
        uint64_t gap = count > 1 ? cursor_u64(&next) - address : MAX_GUESSED_SIZE;
        TRY(add_symbol(file, address, size ? size : MINIMUM(gap, MAX_GUESSED_SIZE), name));
    }
    return NULL;
}

static struct error *read_feature(struct embedded_symbols *symbols, const struct header *header,
                                  enum feature feature, struct notifier *notifier)
{
    struct cursor bytes = cursor_over(header->opaque_features[feature], header->is_foreign_order);
    if (feature == FEATURE_HIPERF_SYMBOLS && cursor_left(&bytes)) {
        for (uint32_t count = cursor_u32(&bytes); count && !bytes.failed; count--)
            TRY(read_hiperf_file(symbols, &bytes));
    }
    while (feature != FEATURE_HIPERF_SYMBOLS && cursor_left(&bytes) >= sizeof(uint32_t)) {
        struct cursor entry = cursor_part(&bytes, cursor_u32(&bytes));
        if (!cursor_left(&entry)) // Padding, in a pipe.
            continue;
        TRY(feature == FEATURE_SIMPLEPERF_FILE ? read_simpleperf_file(symbols, &entry)
                                               : read_simpleperf_file2(symbols, &entry));
        if (entry.failed)
            cursor_fail(&bytes);
    }
    if (bytes.failed)
        notify(notifier, "the symbols in feature %u are damaged, and some are ignored", feature);
    return NULL;
}

DEFINE_OWNED(embedded_symbols, embedded_symbols_destroy)

struct error *embedded_symbols_create(const struct header *header, struct notifier *notifier,
                                      struct embedded_symbols **ret)
{
    OWNED(embedded_symbols) *symbols = calloc(1, sizeof *symbols);
    TRY_ALLOC(symbols);
    const char *arch = header->arch;
    symbols->has_thumb_bit = arch && (starts_with(arch, "arm") || starts_with(arch, "aarch64"));
    pthread_mutex_init(&symbols->lock, NULL);
    TRY(read_feature(symbols, header, FEATURE_SIMPLEPERF_FILE, notifier));
    TRY(read_feature(symbols, header, FEATURE_SIMPLEPERF_FILE2, notifier));
    TRY(read_feature(symbols, header, FEATURE_HIPERF_SYMBOLS, notifier));
    *ret = MOVE(symbols);
    return NULL;
}

void embedded_symbols_destroy(struct embedded_symbols *symbols)
{
    if (!symbols)
        return;
    MAP_FOR_EACH(slot, &symbols->by_path)
        code_history_free(&slot->value->names);
    files_by_path_free(&symbols->by_path);
    files_by_number_free(&symbols->by_number);
    arena_free(&symbols->arena);
    pthread_mutex_destroy(&symbols->lock);
    free(symbols);
}

static struct error *take_dso(struct embedded_symbols *symbols, struct cursor body)
{
    uint64_t kind = cursor_u64(&body);
    uint64_t number = cursor_u64(&body);
    uint64_t code_address = cursor_u64(&body);
    struct embedded_file *file = add_file(symbols, take_string(&body));
    TRY_ALLOC(file);
    file->kind = kind;
    file->code_address = code_address;
    struct embedded_file **slot = files_by_number_insert(&symbols->by_number, number, NULL);
    TRY_ALLOC(slot);
    *slot = file;
    return NULL;
}

static struct error *take_symbol(struct embedded_symbols *symbols, struct cursor body)
{
    uint64_t address = cursor_u64(&body);
    uint64_t size = cursor_u64(&body);
    struct embedded_file **file = files_by_number_find(&symbols->by_number, cursor_u64(&body));
    return file ? add_symbol(*file, address, size, take_string(&body)) : NULL;
}

struct error *embedded_symbols_take_record(struct embedded_symbols *symbols,
                                           const struct record *record)
{
    if (record->type != SIMPLEPERF_DSO && record->type != SIMPLEPERF_SYMBOL)
        return NULL;
    LOCK_SCOPE(&symbols->lock);
    return record->type == SIMPLEPERF_DSO ? take_dso(symbols, record_body(record))
                                          : take_symbol(symbols, record_body(record));
}

static const struct embedded_file *find_file(struct embedded_symbols *symbols, const char *path)
{
    struct embedded_file **file = files_by_path_find(&symbols->by_path, path);
    return file ? *file : NULL;
}

bool embedded_symbols_exist(const struct embedded_symbols *symbols)
{
    return atomic_load(&symbols->has_files);
}

bool embedded_symbols_has(struct embedded_symbols *symbols, const char *path)
{
    if (!embedded_symbols_exist(symbols))
        return false;
    LOCK_SCOPE(&symbols->lock);
    const struct embedded_file *file = find_file(symbols, path);
    return file && file->names.ranges.count;
}

bool embedded_symbols_take_mapping(struct embedded_symbols *symbols, const struct mmap_record *mmap)
{
    LOCK_SCOPE(&symbols->lock);
    struct embedded_file **file = files_by_path_find(&symbols->by_path, mmap->path);
    if (file && mmap->protection == SIMPLEPERF_PROT_JIT)
        (*file)->kind = KIND_SYMBOL_MAP;
    return mmap->protection == SIMPLEPERF_PROT_JIT || (file && (*file)->kind == KIND_SYMBOL_MAP);
}

struct code_range embedded_symbols_find(struct embedded_symbols *symbols, const char *path,
                                        uint64_t offset, uint64_t code_offset)
{
    LOCK_SCOPE(&symbols->lock);
    const struct embedded_file *file = find_file(symbols, path);
    if (!file)
        return (struct code_range){0};
    uint64_t shift = 0;
    if (file->kind == KIND_ELF || file->kind == KIND_MODULE)
        shift =
            file->code_address - (file->code_offset == UNKNOWN ? code_offset : file->code_offset);
    const struct code_range *found = code_history_find(&file->names, offset + shift, 0);
    if (!found || offset + shift - found->start > offset)
        return (struct code_range){0};
    return (struct code_range){found->start - shift, found->size, .name = found->name};
}
