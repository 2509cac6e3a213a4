#include "output/ctf/non_samples.h"

#include "base/text.h"
#include "output/ctf/streams.h"

// One function says what a class's fields are and what a record has in them, so the two cannot
// disagree. To declare a class, it is given an empty record.
struct field_writer {
    const struct ctf_non_samples *non_samples;
    struct ctf_metadata *metadata; // If it declares the fields,
    struct buffer *out;            // or if it appends their values.
};

static void number(const struct field_writer *to, const char *name, enum ctf_type type,
                   uint64_t value)
{
    if (to->metadata)
        ctf_declare(to->metadata, type, name);
    else
        ctf_put_number(to->out, type, value);
}

static void text(const struct field_writer *to, const char *name, const char *value)
{
    if (to->metadata)
        ctf_declare(to->metadata, CTF_STRING, name);
    else
        ctf_put_ascii(to->out, span_of_string(value));
}

static void comm_fields(const struct field_writer *to, const struct record *record)
{
    struct comm_record comm = comm_decode(record);
    number(to, "pid", CTF_U32, comm.pid);
    number(to, "tid", CTF_U32, comm.tid);
    text(to, "comm", comm.name);
}

static void task_fields(const struct field_writer *to, const struct record *record)
{
    struct task_record task = task_decode(record);
    number(to, "pid", CTF_U32, task.pid);
    number(to, "ppid", CTF_U32, task.parent_pid);
    number(to, "tid", CTF_U32, task.tid);
    number(to, "ptid", CTF_U32, task.parent_tid);
    number(to, "time", CTF_U64, task.time);
}

static void mapping_fields(const struct field_writer *to, const struct record *record)
{
    struct mmap_record mmap = mmap_decode(record);
    number(to, "pid", CTF_U32, mmap.pid);
    number(to, "tid", CTF_U32, mmap.tid);
    number(to, "start", CTF_HEX64, mmap.start);
    text(to, "filename", mmap.path);
    if (to->non_samples->level != NON_SAMPLES_EXTENDED)
        return;
    number(to, "len", CTF_HEX64, mmap.length);
    number(to, "pgoff", CTF_HEX64, mmap.file_offset);
    // The kernel's mapping has the name of a symbol after its own.
    const struct build_id *const *listed = build_id_of_path_find(
        &to->non_samples->build_ids, starts_with(mmap.path, KERNEL_NAME) ? KERNEL_NAME : mmap.path);
    char id[BUILD_ID_TEXT_SIZE];
    text(to, "build_id",
         build_id_text(listed && !mmap.build_id.size ? *listed : &mmap.build_id, id));
}

static void switch_fields(const struct field_writer *to, const struct record *record)
{
    struct record_origin origin = record_origin(record);
    struct cursor body = record_body(record);
    bool names_other = record->type == PERF_RECORD_SWITCH_CPU_WIDE;
    number(to, "pid", CTF_U32, origin.pid);
    number(to, "tid", CTF_U32, origin.tid);
    number(to, "out", CTF_U32, (record->misc & PERF_RECORD_MISC_SWITCH_OUT) != 0);
    number(to, "preempted", CTF_U32, (record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0);
    number(to, "other_pid", CTF_S32, names_other ? cursor_u32(&body) : UINT32_MAX);
    number(to, "other_tid", CTF_S32, names_other ? cursor_u32(&body) : UINT32_MAX);
}

// In the order of their ids.
static const struct record_class {
    const char *name;
    uint32_t record_type;
    void (*fields)(const struct field_writer *to, const struct record *record);
    enum non_samples needs;
    bool keeps_cpu; // perf puts all of its classes into CPU 0's stream.
} classes[] = {
    {"perf_comm", PERF_RECORD_COMM, comm_fields, NON_SAMPLES_ALL},
    {"perf_exit", PERF_RECORD_EXIT, task_fields, NON_SAMPLES_ALL},
    {"perf_fork", PERF_RECORD_FORK, task_fields, NON_SAMPLES_ALL},
    {"perf_mmap", PERF_RECORD_MMAP, mapping_fields, NON_SAMPLES_ALL},
    {"perf_mmap2", PERF_RECORD_MMAP2, mapping_fields, NON_SAMPLES_ALL},
    {"perf_switch", PERF_RECORD_SWITCH, switch_fields, NON_SAMPLES_EXTENDED, true},
};

struct error *ctf_non_samples_init(struct ctf_non_samples *non_samples, const struct header *header,
                                   enum non_samples level)
{
    *non_samples = (struct ctf_non_samples){level, (uint32_t)header->events.count};
    if (level != NON_SAMPLES_EXTENDED)
        return NULL;
    VECTOR_FOR_EACH(entry, &header->build_ids) {
        const struct build_id **id =
            build_id_of_path_insert(&non_samples->build_ids, entry->path, NULL);
        TRY_ALLOC(id);
        *id = &entry->id;
    }
    return NULL;
}

void ctf_non_samples_free(struct ctf_non_samples *non_samples)
{
    build_id_of_path_free(&non_samples->build_ids);
}

void ctf_describe_non_samples(struct ctf_metadata *metadata,
                              const struct ctf_non_samples *non_samples)
{
    for (uint32_t i = 0; i < COUNT_OF(classes) && classes[i].needs <= non_samples->level; i++) {
        ctf_begin_class(metadata, non_samples->first_class_id + i, classes[i].name);
        classes[i].fields(&(struct field_writer){non_samples, metadata}, &(struct record){0});
        ctf_end_class(metadata);
    }
}

static const struct record_class *find_class(uint32_t type)
{
    type = type == PERF_RECORD_SWITCH_CPU_WIDE ? PERF_RECORD_SWITCH : type;
    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        if (classes[i].record_type == type)
            return &classes[i];
    }
    return NULL;
}

void ctf_put_non_sample(struct buffer *out, const struct ctf_non_samples *non_samples,
                        const struct resolved_record *resolved)
{
    const struct record_class *class = find_class(resolved->record->type);
    if (!class || class->needs > non_samples->level)
        return;
    size_t start =
        ctf_entry_begin(out, &(struct ctf_entry){.time = resolved->origin.time,
                                                 .class_id = non_samples->first_class_id +
                                                             (uint32_t)(class - classes),
                                                 .cpu = class->keeps_cpu ? resolved->origin.cpu : 0,
                                                 .record_size = resolved->record->bytes.size,
                                                 .kind = ENTRY_NON_SAMPLE});
    class->fields(&(struct field_writer){non_samples, .out = out}, resolved->record);
    ctf_entry_end(out, start);
}
