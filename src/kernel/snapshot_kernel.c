#include <elf.h>
#include <endian.h>
#include <inttypes.h>
#include <linux/bpf.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/text.h"
#include "kernel/snapshot.h"
#include "kernel/system_files.h"

// The kernel's own limit on the functions of one BPF program.
#define MOST_BPF_FUNCTIONS 256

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

// A line reads "  01000000-01ffffff : Kernel code". 0 if the addresses are hidden.
static struct error *read_code_size(uint64_t *ret)
{
    SCOPED(buffer_free) struct buffer regions = {0};
    TRY(system_file(&regions, "/proc/iomem"));
    size_t at = 0;
    *ret = 0;
    for (char *line; (line = system_next_line(&regions, &at));) {
        if (!ends_with(line, " : Kernel code"))
            continue;
        uint64_t first = strtoull(line, &line, 16);
        uint64_t last = strtoull(line + 1, NULL, 16);
        *ret = last > first ? last - first + 1 : 0;
    }
    return NULL;
}

// The kernel takes tens of milliseconds to list all its symbols, so this stops as early as it can.
// `mmap` has its length already, if that is known.
static void find_text(struct mmap_record *mmap)
{
    FILE *symbols = fopen("/proc/kallsyms", "re");
    if (!symbols)
        return;
    for (char line[SYSTEM_TEXT_SIZE]; fgets(line, sizeof line, symbols);) {
        if (ends_with(line, " _text\n")) {
            mmap->start = mmap->file_offset = strtoull(line, NULL, 16);
            if (!mmap->start || mmap->length)
                break;
        } else if (ends_with(line, " _etext\n")) {
            mmap->length = strtoull(line, NULL, 16) - mmap->start;
            break;
        }
    }
    fclose(symbols);
}

static int bpf(enum bpf_cmd command, union bpf_attr *request)
{
    return (int)syscall(SYS_bpf, command, request, sizeof *request);
}

static void put_program(uint32_t id, const struct event *event, struct buffer *out)
{
    uint64_t addresses[MOST_BPF_FUNCTIONS] = {0};
    uint32_t lengths[MOST_BPF_FUNCTIONS] = {0};
    uint8_t tags[MOST_BPF_FUNCTIONS][BPF_TAG_SIZE] = {0};
    struct bpf_prog_info info = {
        .nr_jited_ksyms = MOST_BPF_FUNCTIONS,
        .jited_ksyms = (uintptr_t)addresses,
        .nr_jited_func_lens = MOST_BPF_FUNCTIONS,
        .jited_func_lens = (uintptr_t)lengths,
        .nr_prog_tags = MOST_BPF_FUNCTIONS,
        .prog_tags = (uintptr_t)tags,
    };
    union bpf_attr request;
    memset(&request, 0, sizeof request);
    request.prog_id = id;
    AUTO_CLOSE int fd = bpf(BPF_PROG_GET_FD_BY_ID, &request);
    request.info.bpf_fd = (uint32_t)fd;
    request.info.info_len = sizeof info;
    request.info.info = (uintptr_t)&info;
    if (fd < 0 || bpf(BPF_OBJ_GET_INFO_BY_FD, &request) < 0)
        return;
    for (size_t i = 0; i < MOST_BPF_FUNCTIONS && addresses[i] && lengths[i]; i++) {
        uint64_t tag = 0;
        memcpy(&tag, tags[i], sizeof tag);
        char name[64];
        snprintf(name, sizeof name, "bpf_prog_%016" PRIx64 "%s%.*s", be64toh(tag),
                 info.name[0] ? "_" : "", (int)sizeof info.name, info.name);
        struct ksymbol_record symbol = {addresses[i], lengths[i], PERF_RECORD_KSYMBOL_TYPE_BPF,
                                        .name = name};
        ksymbol_encode(out, &symbol, event, &(struct record_origin){0});
    }
}

static void put_programs(const struct event *event, struct buffer *out)
{
    union bpf_attr request;
    memset(&request, 0, sizeof request);
    while (bpf(BPF_PROG_GET_NEXT_ID, &request) == 0) {
        request.start_id = request.next_id;
        put_program(request.next_id, event, out);
    }
}

struct error *snapshot_kernel(const struct event *event, struct buffer *out)
{
    struct mmap_record text = {.path = "[kernel.kallsyms]_text"};
    TRY(read_code_size(&text.length));
    find_text(&text);
    if (!text.start || !text.length)
        return NULL;
    SCOPED(buffer_free) struct buffer notes = {0};
    TRY(system_file(&notes, "/sys/kernel/notes"));
    text.build_id = build_id_in_notes(&notes);
    put_mapping(text, event, out);
    TRY(put_modules(event, out));
    put_programs(event, out);
    return buffer_check(out);
}
