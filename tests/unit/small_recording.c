#include "small_recording.h"

#include <stdio.h>
#include <sys/mman.h>

#include "perfdata/sample.h"

#define PID 10
#define CODE 0x400000
#define UNMAPPED 0x900000
#define EVENT_ID 7

static struct error *describe(struct header *header, struct event **ret)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                       PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN,
        .sample_id_all = 1,
    };
    TRY(header_add_event(header, &attr, ret));
    (*ret)->name = SMALL_EVENT_NAME;
    header->hostname = "small";
    header_set_feature(header, FEATURE_HOSTNAME, true);
    return header_add_event_id(header, *ret, EVENT_ID);
}

static void fill(struct round *round, const struct event *event, unsigned number)
{
    unsigned first = number * SMALL_SAMPLES_PER_ROUND + 1;
    int32_t pid = PID + (int32_t)number;
    struct record_origin origin = {pid, pid, 0, first * 1000 - 1, EVENT_ID};
    struct task_record fork = {pid, pid - 1, pid, pid - 1, origin.time};
    struct mmap_record mmap = {
        pid, pid, CODE, 0x1000, .mode = PERF_RECORD_MISC_USER, .path = "/missing/small"};
    task_encode(&round->metadata, PERF_RECORD_FORK, 0, &fork, event, &origin);
    comm_encode(&round->metadata, &(struct comm_record){pid, pid, true, "small"}, event, &origin);
    mmap_encode(&round->metadata, &mmap, event, &origin);
    for (uint64_t n = first; n < first + SMALL_SAMPLES_PER_ROUND; n++) {
        uint64_t chain[] = {PERF_CONTEXT_USER, CODE + n, CODE + 0x800, UNMAPPED + n, UNMAPPED};
        struct sample sample = {.misc = PERF_RECORD_MISC_USER,
                                .pid = pid,
                                .tid = pid,
                                .ip = CODE + n,
                                .time = 1000 * n,
                                .id = EVENT_ID,
                                .period = n,
                                .chain = {(const uint8_t *)chain, sizeof chain}};
        if (!sample_encode(&round->samples, event, &sample))
            abort();
    }
}

struct error *small_recording_write(int fd, struct writer_options options, unsigned *ret_rounds)
{
    SCOPED(header_free) struct header header = {0};
    struct event *event = NULL;
    TRY(describe(&header, &event));
    OWNED(packer) *packer = NULL;
    TRY(packer_create(options.compression_level, &packer));
    OWNED(writer) *writer = NULL;
    TRY(writer_create((struct destination){fd, "small.data"}, &header, options, &writer));
    for (unsigned number = 0; number < SMALL_ROUNDS; number++) {
        SCOPED(round_free) struct round round = {0};
        fill(&round, event, number);
        TRY(round_pack(&round, packer, &header));
        TRY(writer_put_round(writer, &round, true));
        if (ret_rounds)
            *ret_rounds = number + 1;
    }
    return writer_finish(writer);
}

struct memory_file memory_file_create(struct span contents)
{
    struct memory_file file = {.fd = memfd_create("test", MFD_CLOEXEC)};
    if (file.fd < 0 || file_write_at(file.fd, "memory", 0, contents))
        abort();
    snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.fd);
    return file;
}

void memory_file_read(const struct memory_file *file, struct buffer *out)
{
    out->size = 0;
    if (file_read_all(file->path, 64 * MIB, out))
        abort();
}

void memory_file_close(struct memory_file *file)
{
    close(file->fd);
}
