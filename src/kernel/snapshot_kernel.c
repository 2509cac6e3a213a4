#include <elf.h>
#include <sys/mman.h>

#include "base/text.h"
#include "kernel/snapshot.h"
#include "kernel/system_files.h"

// kallsyms gives no sizes. A BPF program is taken to reach the next symbol, within this.
#define LONGEST_BPF_PROGRAM (64 * KIB)

static struct build_id build_id_in_notes(const struct buffer *notes)
{
    struct build_id id = {0};
    for (struct cursor in = cursor_over(buffer_span(notes), false); cursor_left(&in);) {
        uint64_t name_size = cursor_u32(&in);
        uint64_t size = cursor_u32(&in);
        uint32_t type = cursor_u32(&in);
        struct span name = cursor_span(&in, ROUND_UP(name_size, 4));
        struct span contents = cursor_span(&in, ROUND_UP(size, 4));
        if (!in.failed && type == NT_GNU_BUILD_ID && name_size == sizeof ELF_NOTE_GNU &&
            memcmp(name.bytes, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0) {
            id.size = (uint8_t)MINIMUM(size, BUILD_ID_MAX_SIZE);
            memcpy(id.bytes, contents.bytes, id.size);
        }
    }
    return id;
}

static void put_mapping(struct mmap_record mmap, const struct event *event, struct buffer *out)
{
    mmap.pid = -1;
    mmap.mode = PERF_RECORD_MISC_KERNEL;
    mmap.protection = PROT_READ | PROT_EXEC;
    mmap_encode(out, &mmap, event, &(struct record_origin){0});
}

// A line reads "name size users dependents state address".
static struct error *put_modules(const struct event *event, struct buffer *out)
{
    SCOPED(buffer_free) struct buffer modules = {0};
    SCOPED(buffer_free) struct buffer notes = {0};
    SCOPED(buffer_free) struct buffer path = {0};
    TRY(system_file(&modules, "/proc/modules"));
    size_t at = 0;
    for (char *line; (line = system_next_line(&modules, &at));) {
        const char *name = strsep(&line, " ");
        const char *address = line ? strstr(line, " 0x") : NULL;
        struct mmap_record mmap = {.start = address ? strtoull(address, NULL, 16) : 0};
        if (!mmap.start)
            continue;
        TRY(system_file(&notes, "/sys/module/%s/notes/.note.gnu.build-id", name));
        path.size = 0;
        buffer_printf(&path, "[%s]", name);
        mmap.length = strtoull(line, NULL, 10);
        mmap.build_id = build_id_in_notes(&notes);
        mmap.path = buffer_string(&path);
        put_mapping(mmap, event, out);
    }
    return buffer_check(&path);
}

struct kernel_layout {
    uint64_t text_start, text_end;
    VECTOR(struct ksymbol_record) programs; // Their names point into the text of kallsyms.
};

static void layout_free(struct kernel_layout *layout)
{
    vector_free(&layout->programs);
}

// A line reads "address type name", and then a tab and "[module]" if it is in one.
static struct error *read_layout(struct buffer *symbols, struct kernel_layout *layout)
{
    size_t at = 0;
    for (char *line; (line = system_next_line(symbols, &at));) {
        char *name = strrchr(line, ' ');
        if (!name++)
            continue;
        if (strcmp(name, "_text") == 0)
            layout->text_start = strtoull(line, NULL, 16);
        else if (strcmp(name, "_etext") == 0)
            layout->text_end = strtoull(line, NULL, 16);
        else if (starts_with(name, "bpf_") && ends_with(name, "\t[bpf]"))
            TRY_ALLOC(vector_push(&layout->programs,
                                  (struct ksymbol_record){.address = strtoull(line, NULL, 16),
                                                          .name = strsep(&name, "\t")}));
    }
    return NULL;
}

static int compare_programs(const void *a, const void *b)
{
    return COMPARE(((const struct ksymbol_record *)a)->address,
                   ((const struct ksymbol_record *)b)->address);
}

static void put_programs(struct kernel_layout *layout, const struct event *event,
                         struct buffer *out)
{
    if (layout->programs.count)
        qsort(layout->programs.items, layout->programs.count, sizeof(struct ksymbol_record),
              compare_programs);
    VECTOR_FOR_EACH(program, &layout->programs) {
        uint64_t room = program == vector_last(&layout->programs)
                            ? UINT64_MAX - program->address
                            : program[1].address - program->address;
        size_t start = record_begin(out, PERF_RECORD_KSYMBOL, 0);
        buffer_u64(out, program->address);
        buffer_u32(out, (uint32_t)MINIMUM(room, LONGEST_BPF_PROGRAM));
        buffer_u16(out, PERF_RECORD_KSYMBOL_TYPE_BPF);
        buffer_u16(out, 0);
        buffer_append(out, program->name, strlen(program->name) + 1);
        record_end_with_origin(out, start, event, &(struct record_origin){0});
    }
}

struct error *snapshot_kernel(const struct event *event, struct buffer *out)
{
    SCOPED(buffer_free) struct buffer symbols = {0};
    SCOPED(buffer_free) struct buffer notes = {0};
    SCOPED(layout_free) struct kernel_layout layout = {0};
    TRY(system_file(&symbols, "/proc/kallsyms"));
    TRY(system_file(&notes, "/sys/kernel/notes"));
    TRY(read_layout(&symbols, &layout));
    if (!layout.text_start || layout.text_end <= layout.text_start)
        return NULL;
    put_mapping((struct mmap_record){.start = layout.text_start,
                                     .length = layout.text_end - layout.text_start,
                                     .file_offset = layout.text_start,
                                     .build_id = build_id_in_notes(&notes),
                                     .path = "[kernel.kallsyms]_text"},
                event, out);
    TRY(put_modules(event, out));
    put_programs(&layout, event, out);
    return buffer_check(out);
}
