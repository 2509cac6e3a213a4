#include "symbols/binaries.h"

#include <sys/mman.h>

#include "base/containers/sort.h"
#include "perfdata/note.h"
#include "symbols/binary_parts.h"
#include "symbols/files/file_names.h"
#include "symbols/jit/processes.h"
#include "symbols/kernel/names.h"
#include "symbols/stored/functions.h"
#include "symbols/stored/stored_names.h"

// A build runs one compiler again and again, so a few files that nothing maps stay loaded. Not for
// ever, since an open file keeps its file system from being unmounted.
#define MAX_WARM_FILES 64
#define WARM_NANOSECONDS (60 * NANOSECONDS_PER_SECOND)
#define RETIREMENT_NANOSECONDS (NANOSECONDS_PER_SECOND / 4)
#define REUSE_COUNTERS 65536
#define MOST_NAMED_FILES 256

// What the recording says of a path, whichever mappings name it.
struct path_facts {
    struct build_id build_id;
    struct binary *without_id; // The last binary that was made before the id came.
    char *path;
};

DEFINE_MAP(binaries_by_key, struct binary_key, struct binary *, binary_key_hash, binary_key_equal)
DEFINE_MAP(facts_by_path, const char *, struct path_facts, hash_string, EQUAL_STRINGS)

struct binaries {
    const struct header *header;
    struct origin *origin;
    VECTOR(struct binary *) all; // With a reference to each.
    uint32_t next_id;
    struct binaries_by_key by_key;
    struct facts_by_path by_path;
    struct jit_processes processes;
    char *recorded_vmlinux;
    bool has_jit_notes, has_told_of_bad_note;
    _Atomic(struct binary *) named_files[MOST_NAMED_FILES];
    size_t named_file_count;
    uint64_t retired_at;
    // While recording: how often a file that is named by its inode has been replaced, by a hash of
    // that and its path. Files that share a counter are at worst told apart without need.
    uint16_t *inode_reuses;
};

static const struct binary_key kernel_key = {BINARY_KERNEL, KERNEL_NAME};

static struct binary_identity *identity_of(struct binary *binary)
{
    return &parts_of(binary)->identity;
}

// NULL without memory.
static struct path_facts *facts_of_path(struct binaries *binaries, const char *path)
{
    struct path_facts *facts = facts_by_path_find(&binaries->by_path, path);
    if (facts)
        return facts;
    AUTO_FREE char *copy = strdup(path);
    facts = copy ? facts_by_path_insert(&binaries->by_path, copy, NULL) : NULL;
    if (facts)
        facts->path = MOVE(copy);
    return facts;
}

// A file with a build id is the same file under any inode, and a machine has one kernel.
static struct binary_key key_with_id(struct binary_key key, struct build_id id)
{
    key.build_id = key.kind == BINARY_KERNEL ? (struct build_id){0} : id;
    if (key.kind == BINARY_FILE && id.size)
        key.instance = 0;
    return key;
}

static struct error *file_under_key(struct binaries *binaries, struct binary_key key,
                                    struct binary *binary)
{
    key.path = identity_of(binary)->key.path;
    struct binary **slot = binaries_by_key_insert(&binaries->by_key, key, NULL);
    TRY_ALLOC(slot);
    if (!*slot)
        *slot = binary;
    return NULL;
}

static void learn_build_id(struct binary *binary, struct build_id id)
{
    struct binary_identity *identity = identity_of(binary);
    LOCK_SCOPE(&identity->facts_lock);
    if (!identity->facts.build_id.size)
        identity->facts.build_id = id;
}

// In a pipe an entry may follow the mappings that it is about, though not their samples.
static struct error *take_build_id(struct binaries *binaries, const struct build_id_entry *entry)
{
    const char *path = entry->path;
    // Where perf finds a vmlinux, it lists the kernel under that file's path.
    if (entry->mode == PERF_RECORD_MISC_KERNEL && !is_module_path(path) &&
        (path[0] == '/' || strstr(path, "vmlinux"))) {
        free(binaries->recorded_vmlinux);
        TRY_ALLOC(binaries->recorded_vmlinux = strdup(path));
        path = KERNEL_NAME;
    }
    static const struct build_id none;
    if (build_id_equal(&entry->id, &none))
        return NULL;
    struct path_facts *facts = facts_of_path(binaries, path);
    TRY_ALLOC(facts);
    facts->build_id = entry->id;
    struct binary *waiting = MOVE(facts->without_id);
    if (!waiting)
        return NULL;
    learn_build_id(waiting, entry->id);
    return file_under_key(binaries, key_with_id(identity_of(waiting)->key, entry->id), waiting);
}

DEFINE_OWNED(file_cache, file_cache_release)

struct error *binaries_create(const struct header *header, const char *input_path,
                              const struct symbol_options *options, struct notifier *notifier,
                              struct binaries **ret)
{
    OWNED(file_cache) *own_cache = NULL;
    if (!options->cache)
        TRY(file_cache_create(options, notifier, &own_cache));
    OWNED(binaries) *binaries = calloc(1, sizeof *binaries);
    TRY_ALLOC(binaries);
    binaries->header = header;
    TRY(origin_create(header, input_path, options->cache ?: own_cache, &binaries->origin));
    binaries->processes.context = binaries->origin->context;
    if (options->is_live)
        TRY_ALLOC(binaries->inode_reuses = calloc(REUSE_COUNTERS, sizeof *binaries->inode_reuses));
    VECTOR_FOR_EACH(entry, &header->build_ids)
        TRY(take_build_id(binaries, entry));
    *ret = MOVE(binaries);
    return NULL;
}

void binaries_destroy(struct binaries *binaries)
{
    if (!binaries)
        return;
    VECTOR_FOR_EACH(binary, &binaries->all)
        binary_release(*binary);
    vector_free(&binaries->all);
    binaries_by_key_free(&binaries->by_key);
    MAP_FOR_EACH(slot, &binaries->by_path)
        free(slot->value.path);
    facts_by_path_free(&binaries->by_path);
    jit_processes_free(&binaries->processes);
    free(binaries->recorded_vmlinux);
    free(binaries->inode_reuses);
    origin_release(binaries->origin);
    free(binaries);
}

bool binaries_are_live(const struct binaries *binaries)
{
    return binaries->origin->context->options.is_live;
}

// perf lists the vdso of 32-bit processes apart, if the machine also has another.
static const char *listed_path(const struct binaries *binaries, const struct binary_key *key)
{
    const char *arch = binaries->header->arch;
    bool is_narrow_vdso = key->kind == BINARY_VDSO && key->instance && arch && strstr(arch, "64");
    return is_narrow_vdso ? VDSO_32_NAME : key->path;
}

// Where mappings carry build ids, one that has an inode instead is of a file that has none. What
// the table lists under its path is then another file, of another container or an earlier build.
static bool may_be_listed(const struct header *header, const struct binary_key *key)
{
    bool mappings_have_ids = header->events.count && header->events.items[0]->attr.build_id;
    return !key->build_id.size && !(mappings_have_ids && key->kind == BINARY_FILE && key->instance);
}

static struct error *intern_one(struct binaries *binaries, struct binary_key key,
                                struct binary *parent, struct binary **ret)
{
    struct path_facts unlisted = {key.build_id};
    struct path_facts *facts = may_be_listed(binaries->header, &key)
                                   ? facts_of_path(binaries, listed_path(binaries, &key))
                                   : &unlisted;
    TRY_ALLOC(facts);
    struct build_id id = facts->build_id;
    key = key_with_id(key, id);
    // Some recorders give no inode for the mappings that they find in /proc.
    if (facts->without_id && key.kind == BINARY_FILE) {
        uint64_t inode = identity_of(facts->without_id)->key.instance;
        key.instance = key.instance && inode ? key.instance : inode;
    }
    struct binary **known = binaries_by_key_find(&binaries->by_key, key);
    if (known) {
        if (key.kind == BINARY_KERNEL)
            learn_build_id(*known, id);
        *ret = *known;
        return NULL;
    }

    const char *vmlinux = key.kind == BINARY_KERNEL ? binaries->recorded_vmlinux : NULL;
    TRY_ALLOC(vector_reserve(&binaries->all, binaries->all.count + 1));
    TRY(binary_create(binaries->origin, &key, parent, vmlinux, ret));
    struct binary *binary = binaries->all.items[binaries->all.count++] = *ret;
    binary->id = binaries->next_id++;
    binary->build_id = identity_of(binary)->facts.build_id = id;
    // perf calls a module by its file only if the table of build ids lists that.
    if (key.kind == BINARY_MODULE && (facts == &unlisted || !id.size))
        binary->path = binary->short_name;
    if (!id.size)
        facts->without_id = binary;
    return file_under_key(binaries, key, binary);
}

// Finds the binary or makes it.
static struct error *intern(struct binaries *binaries, struct binary_key key, struct binary **ret)
{
    struct binary *parent = NULL;
    if (key.kind == BINARY_MODULE || key.kind == BINARY_VDSO)
        TRY(intern_one(binaries, kernel_key, NULL, &parent));
    else if (key.began_at && !binaries_are_live(binaries))
        TRY(intern_one(binaries, binary_key_of_jit((int32_t)key.instance), NULL, &parent));
    return intern_one(binaries, key, parent, ret);
}

static void learn_from_mapping(struct binary *binary, const struct mmap_record *mmap)
{
    struct recorded_facts *facts = &identity_of(binary)->facts;
    LOCK_SCOPE(&identity_of(binary)->facts_lock);
    if (!facts->has_code_offset && mmap->protection & PROT_EXEC) {
        facts->has_code_offset = true;
        facts->code_offset = binary->kind == BINARY_FILE ? mmap->file_offset : 0;
    }
    if (!facts->length)
        facts->length = mmap->length;
    const char *anchor = binary->kind == BINARY_KERNEL ? kernel_anchor_of(mmap) : NULL;
    if (anchor && !facts->anchor[0]) {
        memcpy(facts->anchor, anchor, strnlen(anchor, sizeof facts->anchor - 1));
        facts->anchor_address = mmap->file_offset;
    }
}

// Of the process that has the pid now. NULL if it has none yet.
static struct binary *find_jit_code(struct binaries *binaries, int32_t pid)
{
    struct binary **known =
        binaries_by_key_find(&binaries->by_key, jit_processes_key(&binaries->processes, pid));
    return known ? *known : NULL;
}

static struct error *place_jit_code(struct binaries *binaries, const struct mmap_record *mmap,
                                    enum jit_format format, struct binary **ret)
{
    TRY(intern(binaries, jit_processes_key(&binaries->processes, mmap->pid), ret));
    return jit_processes_locate(&binaries->processes, mmap, format, parts_of(*ret)->logs[format]);
}

struct error *binaries_for_mapping(struct binaries *binaries, const struct mmap_record *mmap,
                                   struct placed_binary *ret)
{
    struct binary_key key = binary_key_of(mmap, &ret->bias);
    if (key.kind == BINARY_JIT)
        return place_jit_code(binaries, mmap, JIT_PERF_MAP, &ret->binary);
    TRY(intern(binaries, key, &ret->binary));
    learn_from_mapping(ret->binary, mmap);
    if (key.kind == BINARY_FILE && embedded_symbols_take_mapping(binaries->origin->embedded, mmap))
        ret->bias = 0;
    struct binary *jit_code = NULL;
    if (is_jitdump_mapping(mmap))
        return place_jit_code(binaries, mmap, JIT_DUMP, &jit_code);
    if (binaries_are_live(binaries) && key.kind == BINARY_FILE && parts_of(ret->binary)->file &&
        mmap->protection & PROT_EXEC)
        return file_source_open_mapped(parts_of(ret->binary)->file, mmap);
    return NULL;
}

struct error *binaries_open_early(struct binaries *binaries, const struct mmap_record *mmap,
                                  uint64_t time, bool *ret_is_new)
{
    struct placed_binary placed;
    bool is_jit_code = binary_key_of(mmap, &placed.bias).kind == BINARY_JIT;
    if (is_jit_code || is_jitdump_mapping(mmap)) {
        enum jit_format format = is_jit_code ? JIT_PERF_MAP : JIT_DUMP;
        struct binary *known = find_jit_code(binaries, mmap->pid);
        *ret_is_new = !known || !jit_log_is_located(parts_of(known)->logs[format]);
        return *ret_is_new ? jit_processes_hold_early(&binaries->processes, mmap, format, time)
                           : NULL;
    }
    TRY(binaries_for_mapping(binaries, mmap, &placed));
    struct binary_parts *parts = parts_of(placed.binary);
    *ret_is_new = !parts->needed_until;
    parts->needed_until = MAXIMUM(parts->needed_until, time);
    return NULL;
}

void binaries_end_process(struct binaries *binaries, int32_t pid)
{
    struct binary *jit_code = find_jit_code(binaries, pid);
    for (enum jit_format format = 0; jit_code && format < JIT_FORMATS; format++)
        jit_log_end(parts_of(jit_code)->logs[format]);
    jit_processes_end(&binaries->processes, pid);
}

struct error *binaries_begin_process(struct binaries *binaries, int32_t pid, uint64_t time)
{
    binaries_end_process(binaries, pid);
    return jit_processes_begin(&binaries->processes, pid, time);
}

struct error *binaries_for_ksymbol(struct binaries *binaries, const struct ksymbol_record *ksymbol,
                                   struct placed_binary *ret)
{
    struct binary_key key = {BINARY_KSYMBOL, ksymbol->name, .instance = ksymbol->address};
    ret->bias = ksymbol->address;
    TRY(intern(binaries, key, &ret->binary));
    struct binary_identity *identity = identity_of(ret->binary);
    LOCK_SCOPE(&identity->facts_lock);
    if (identity->facts.has_names && identity->facts.length >= ksymbol->length)
        return NULL;
    identity->facts.has_names = true;
    identity->facts.length = ksymbol->length;
    return stored_source_add_ksymbol(parts_of(ret->binary)->stored, ksymbol->length);
}

struct error *binaries_for_waits(struct binaries *binaries, struct binary **ret)
{
    return intern(binaries, (struct binary_key){BINARY_WAITS, "[off-cpu]"}, ret);
}

static enum file_state state_of(struct binary *binary)
{
    return parts_of(binary)->file ? file_source_state(parts_of(binary)->file) : FILE_GONE;
}

static uint16_t *reuses_of(const struct binaries *binaries, const char *path, uint64_t inode)
{
    return &binaries
                ->inode_reuses[hash_pair(hash_string(path), plain_inode(inode)) % REUSE_COUNTERS];
}

uint64_t binaries_inode_to_record(struct binaries *binaries, const struct mmap_record *mmap)
{
    if (!mmap->inode)
        return 0;
    uint16_t *reuses = reuses_of(binaries, mmap->path, mmap->inode);
    struct binary_key key = {BINARY_FILE, mmap->path,
                             .instance = mmap->inode ^ (uint64_t)*reuses << PLAIN_INODE_BITS};
    struct binary **known = binaries_by_key_find(&binaries->by_key, key);
    if (known && state_of(*known) == FILE_OVERWRITTEN)
        ++*reuses;
    return mmap->inode ^ (uint64_t)*reuses << PLAIN_INODE_BITS;
}

// Whether a name collector has it, whose output knows it by its inode. Once the file is closed,
// another could get that number, and with it the wrong names.
static bool is_named_by_inode(struct binary *binary)
{
    const struct binary_key *key = &identity_of(binary)->key;
    return key->kind == BINARY_FILE && key->instance &&
           atomic_load(&parts_of(binary)->references) > 1;
}

// Whether a binary that nothing maps must stay all the same.
static bool must_stay(struct binary *binary)
{
    struct binary_parts *parts = parts_of(binary);
    const struct binary_key *key = &parts->identity.key;
    if (key->kind == BINARY_JIT)
        return !jit_log_has_ended(parts->logs[JIT_PERF_MAP]);
    if (key->kind == BINARY_KERNEL || key->kind == BINARY_WAITS)
        return true;
    // One whose id came late has two keys.
    if (!key->build_id.size && identity_facts(&parts->identity).build_id.size)
        return true;
    // To keep it open costs nothing until it is deleted.
    return is_named_by_inode(binary) && state_of(binary) == FILE_INTACT;
}

static void retire(struct binaries *binaries, struct binary *binary)
{
    const struct binary_key *key = &identity_of(binary)->key;
    binaries_by_key_remove(&binaries->by_key, *key);
    struct path_facts *facts = facts_by_path_find(&binaries->by_path, listed_path(binaries, key));
    if (facts && facts->without_id == binary) {
        AUTO_FREE char *path = facts->path;
        facts_by_path_remove(&binaries->by_path, path);
    }
    if (is_named_by_inode(binary))
        ++*reuses_of(binaries, key->path, key->instance);
    atomic_store(&parts_of(binary)->is_retired, true);
    binary_release(binary);
}

typedef struct binary *binary_pointer;

static bool was_needed_later(const binary_pointer *a, const binary_pointer *b)
{
    return parts_of(*a)->needed_until > parts_of(*b)->needed_until;
}
DEFINE_SORT(sort_by_last_need, binary_pointer, was_needed_later)

void binaries_retire(struct binaries *binaries, uint64_t time)
{
    if (time < binaries->retired_at + RETIREMENT_NANOSECONDS)
        return;
    binaries->retired_at = time;
    jit_processes_retire(&binaries->processes, time);
    // Those that are needed move to the front.
    struct binary **all = binaries->all.items;
    size_t kept = 0;
    for (size_t i = 0; i < binaries->all.count; i++) {
        struct binary *binary = all[i];
        struct binary_parts *parts = parts_of(binary);
        if (binary->mapping_count)
            parts->needed_until = MAXIMUM(parts->needed_until, time);
        if (parts->needed_until >= time || must_stay(binary)) {
            all[i] = all[kept];
            all[kept++] = binary;
        }
    }
    if (kept == binaries->all.count || !sort_by_last_need(all + kept, binaries->all.count - kept))
        return;
    size_t most = kept + MAX_WARM_FILES;
    for (size_t i = kept; i < binaries->all.count; i++) {
        struct binary_parts *parts = parts_of(all[i]);
        if (kept < most && time - parts->needed_until < WARM_NANOSECONDS &&
            state_of(all[i]) == FILE_INTACT)
            all[kept++] = all[i];
        else
            retire(binaries, all[i]);
    }
    binaries->all.count = kept;
}

// Gives NULL, and tells of it once, unless the note is sound.
static struct error *find_subject(struct binaries *binaries, enum names_verdict verdict,
                                  const struct names_subject *subject, const char *what,
                                  struct binary **ret)
{
    *ret = NULL;
    if (verdict != NAMES_SOUND) {
        if (!binaries->has_told_of_bad_note)
            notify(binaries->origin->context->notifier,
                   "%s stored in the recording are ignored: they are %s", what,
                   verdict == NAMES_DAMAGED ? "damaged" : "in a newer format");
        binaries->has_told_of_bad_note = true;
        return NULL;
    }
    struct binary_key key = subject->key;
    key.began_at = 0; // The notes of all the processes that had a pid are kept together.
    return intern(binaries, key, ret);
}

static struct error *take_code(struct binaries *binaries, struct span payload)
{
    struct code_note note;
    struct binary *binary = NULL;
    TRY(find_subject(binaries, code_note_decode(payload, &note), &note.subject, "instructions",
                     &binary));
    return binary ? stored_source_add_code(parts_of(binary)->stored, &note) : NULL;
}

static struct error *take_names(struct binaries *binaries, struct span payload)
{
    struct names_note note;
    struct binary *binary = NULL;
    TRY(find_subject(binaries, names_note_decode(payload, &note), &note.subject, "names", &binary));
    if (!binary)
        return NULL;
    learn_build_id(binary, note.subject.build_id);
    binaries->has_jit_notes |= binary->kind == BINARY_JIT;
    atomic_store(&binaries->origin->has_names_notes, true);
    struct recorded_facts *facts = &identity_of(binary)->facts;
    LOCK_SCOPE(&identity_of(binary)->facts_lock);
    bool had_names = facts->has_names;
    facts->has_names |= note.subject.is_stripped || cursor_left(&note.ranges);
    facts->is_stripped = note.subject.is_stripped;
    facts->file_size = note.subject.file_size;
    facts->checksum = note.subject.checksum;
    if (facts->has_names && !had_names && binary->kind == BINARY_FILE &&
        binaries->named_file_count < MOST_NAMED_FILES)
        binaries->named_files[binaries->named_file_count++] = binary;
    return stored_source_add_note(parts_of(binary)->stored, &note);
}

static struct error *take_files(struct binaries *binaries, struct span payload)
{
    struct cursor note = cursor_over(payload, false);
    struct binary_key key = {BINARY_FILE, cursor_string(&note)};
    struct binary *binary = NULL;
    if (!key_is_of_functions(&key))
        return NULL;
    TRY(intern(binaries, key, &binary));
    return parts_of(binary)->functions ? functions_take_note(binary, note) : NULL;
}

static struct error *take_kallsyms(struct binaries *binaries, struct cursor body)
{
    struct binary *kernel = NULL;
    TRY(intern(binaries, kernel_key, &kernel));
    return kernel_source_set_kallsyms(parts_of(kernel)->kernel,
                                      cursor_span(&body, cursor_u32(&body)));
}

struct error *binaries_take_record(struct binaries *binaries, const struct record *record)
{
    struct note note;
    bool is_note = note_decode(record, &note);
    if (is_note && note.kind == NOTE_NAMES)
        return take_names(binaries, note.payload);
    if (is_note && note.kind == NOTE_CODE)
        return take_code(binaries, note.payload);
    if (is_note && note.kind == NOTE_FILES)
        return take_files(binaries, note.payload);
    if (record->type == RECORD_BUILD_ID) {
        struct build_id_entry entry = build_id_decode(record);
        return take_build_id(binaries, &entry);
    }
    if (record->type == RECORD_TIME_CONV)
        binaries->processes.time_conversion = time_conversion_decode(record_body(record));
    if (record->type == SIMPLEPERF_KERNEL_SYMBOLS)
        return take_kallsyms(binaries, record_body(record));
    return embedded_symbols_take_record(binaries->origin->embedded, record);
}

bool binaries_may_get_late_names(const struct binaries *binaries)
{
    return binaries->has_jit_notes;
}

struct binary *binaries_named_file(const struct binaries *binaries, size_t index)
{
    return index < MOST_NAMED_FILES ? binaries->named_files[index] : NULL;
}

struct error *binaries_check(struct binaries *binaries)
{
    return file_cache_check(binaries->origin->cache);
}

struct binary_list binaries_list(const struct binaries *binaries)
{
    return (struct binary_list){binaries->all.items, binaries->all.count};
}
