#include "output/ctf/non_samples.h"

#include "base/text.h"
#include "output/ctf/streams.h"

#define MAX_FIELDS 8

// The values of a class's fields, in their order.
struct values {
    struct value {
        uint64_t number;
        const char *text;
    } of_field[MAX_FIELDS];
    char build_id[BUILD_ID_TEXT_SIZE];
};

static void read_comm(const struct ctf_non_samples *non_samples,
                      const struct resolved_record *resolved, struct values *ret)
{
    (void)non_samples;
    struct comm_record comm = comm_decode(resolved->record);
    *ret = (struct values){{{comm.pid}, {comm.tid}, {.text = comm.name}}};
}

static void read_task(const struct ctf_non_samples *non_samples,
                      const struct resolved_record *resolved, struct values *ret)
{
    (void)non_samples;
    struct task_record task = task_decode(resolved->record);
    *ret = (struct values){
        {{task.pid}, {task.parent_pid}, {task.tid}, {task.parent_tid}, {task.time}}};
}

static void read_mapping(const struct ctf_non_samples *non_samples,
                         const struct resolved_record *resolved, struct values *ret)
{
    static const char kernel[] = "[kernel.kallsyms]";
    struct mmap_record mmap = mmap_decode(resolved->record);
    *ret = (struct values){{{mmap.pid},
                            {mmap.tid},
                            {mmap.start},
                            {.text = mmap.path},
                            {mmap.length},
                            {mmap.file_offset},
                            {.text = ret->build_id}}};
    // The kernel's mapping has the name of a symbol after its own.
    const struct build_id *const *listed = build_id_of_path_find(
        &non_samples->build_ids, starts_with(mmap.path, kernel) ? kernel : mmap.path);
    build_id_text(listed && !mmap.build_id.size ? *listed : &mmap.build_id, ret->build_id);
}

static void read_switch(const struct ctf_non_samples *non_samples,
                        const struct resolved_record *resolved, struct values *ret)
{
    (void)non_samples;
    const struct record *record = resolved->record;
    struct cursor body = record_body(record);
    bool names_other = record->type == PERF_RECORD_SWITCH_CPU_WIDE;
    uint32_t other_pid = names_other ? cursor_u32(&body) : UINT32_MAX;
    uint32_t other_tid = names_other ? cursor_u32(&body) : UINT32_MAX;
    *ret = (struct values){{{resolved->origin.pid},
                            {resolved->origin.tid},
                            {(record->misc & PERF_RECORD_MISC_SWITCH_OUT) != 0},
                            {(record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0},
                            {other_pid},
                            {other_tid}}};
}

struct class_field {
    const char *name; // NULL ends a list.
    enum ctf_type type;
    enum non_samples needs;
};

static const struct class_field comm_fields[] = {
    {"pid", CTF_U32}, {"tid", CTF_U32}, {"comm", CTF_STRING}, {0}};
static const struct class_field task_fields[] = {{"pid", CTF_U32},  {"ppid", CTF_U32},
                                                 {"tid", CTF_U32},  {"ptid", CTF_U32},
                                                 {"time", CTF_U64}, {0}};
static const struct class_field mapping_fields[] = {
    {"pid", CTF_U32},
    {"tid", CTF_U32},
    {"start", CTF_HEX64},
    {"filename", CTF_STRING},
    {"len", CTF_HEX64, NON_SAMPLES_EXTENDED},
    {"pgoff", CTF_HEX64, NON_SAMPLES_EXTENDED},
    {"build_id", CTF_STRING, NON_SAMPLES_EXTENDED},
    {0},
};
static const struct class_field switch_fields[] = {{"pid", CTF_U32},
                                                   {"tid", CTF_U32},
                                                   {"out", CTF_U32},
                                                   {"preempted", CTF_U32},
                                                   {"other_pid", CTF_S32},
                                                   {"other_tid", CTF_S32},
                                                   {0}};

// In the order of their ids.
static const struct record_class {
    const char *name;
    uint32_t record_type;
    const struct class_field *fields;
    void (*read)(const struct ctf_non_samples *non_samples, const struct resolved_record *resolved,
                 struct values *ret);
    enum non_samples needs;
    bool keeps_cpu; // perf puts all of its classes into CPU 0's stream.
} classes[] = {
    {"perf_comm", PERF_RECORD_COMM, comm_fields, read_comm, NON_SAMPLES_ALL},
    {"perf_exit", PERF_RECORD_EXIT, task_fields, read_task, NON_SAMPLES_ALL},
    {"perf_fork", PERF_RECORD_FORK, task_fields, read_task, NON_SAMPLES_ALL},
    {"perf_mmap", PERF_RECORD_MMAP, mapping_fields, read_mapping, NON_SAMPLES_ALL},
    {"perf_mmap2", PERF_RECORD_MMAP2, mapping_fields, read_mapping, NON_SAMPLES_ALL},
    {"perf_switch", PERF_RECORD_SWITCH, switch_fields, read_switch, NON_SAMPLES_EXTENDED, true},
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
        for (const struct class_field *field = classes[i].fields; field->name; field++) {
            if (field->needs <= non_samples->level)
                ctf_declare(metadata, field->type, field->name);
        }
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
    struct values values;
    class->read(non_samples, resolved, &values);
    size_t start =
        ctf_entry_begin(out, &(struct ctf_entry){.time = resolved->origin.time,
                                                 .class_id = non_samples->first_class_id +
                                                             (uint32_t)(class - classes),
                                                 .cpu = class->keeps_cpu ? resolved->origin.cpu : 0,
                                                 .record_size = resolved->record->bytes.size,
                                                 .kind = ENTRY_NON_SAMPLE});
    const struct value *value = values.of_field;
    for (const struct class_field *field = class->fields; field->name; field++, value++) {
        if (field->needs > non_samples->level)
            continue;
        if (field->type == CTF_STRING)
            ctf_put_ascii(out, (struct span){(const uint8_t *)value->text, strlen(value->text)});
        else
            ctf_put_number(out, field->type, value->number);
    }
    ctf_entry_end(out, start);
}
