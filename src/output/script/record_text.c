#include "output/script/record_text.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "base/text.h"

static void put_comm(struct buffer *out, const struct record *record)
{
    struct comm_record comm = comm_decode(record);
    buffer_text(out, comm.is_exec ? " exec: " : ": ");
    text_printable(out, comm.name);
    buffer_printf(out, ":%d/%d", comm.pid, comm.tid);
}

static void put_task(struct buffer *out, const struct record *record)
{
    struct task_record task = task_decode(record);
    buffer_printf(out, "(%d:%d):(%d:%d)", task.pid, task.tid, task.parent_pid, task.parent_tid);
}

static void put_mapping(struct buffer *out, const struct record *record)
{
    struct mmap_record mmap = mmap_decode(record);
    buffer_printf(out, " %d/%d: [%#" PRIx64 "(%#" PRIx64 ") @ %#" PRIx64, mmap.pid, mmap.tid,
                  mmap.start, mmap.length, mmap.file_offset);
    if (record->type == PERF_RECORD_MMAP) {
        buffer_text(out, record->misc & PERF_RECORD_MISC_MMAP_DATA ? "]: r " : "]: x ");
    } else {
        char id[BUILD_ID_TEXT_SIZE];
        if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
            buffer_printf(out, " <%s>", build_id_text(&mmap.build_id, id));
        else
            buffer_printf(out, " %02x:%02x %" PRIu64 " %" PRIu64, mmap.major, mmap.minor,
                          mmap.inode, mmap.generation);
        buffer_printf(out, "]: %c%c%c%c ", mmap.protection & PROT_READ ? 'r' : '-',
                      mmap.protection & PROT_WRITE ? 'w' : '-',
                      mmap.protection & PROT_EXEC ? 'x' : '-', mmap.flags & MAP_SHARED ? 's' : 'p');
    }
    text_printable(out, mmap.path);
}

static void put_switch(struct buffer *out, const struct record *record)
{
    bool is_out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
    bool is_preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    buffer_text(out, !is_out ? " IN         " : is_preempted ? " OUT preempt" : " OUT        ");
    if (record->type != PERF_RECORD_SWITCH_CPU_WIDE)
        return;
    struct cursor body = record_body(record);
    int32_t pid = (int32_t)cursor_u32(&body);
    int32_t tid = (int32_t)cursor_u32(&body);
    buffer_printf(out, "  %s pid/tid: %5d/%-5d", is_out ? "next" : "prev", pid, tid);
}

void record_text(struct buffer *out, const struct record *record)
{
    buffer_text(out, "PERF_RECORD_");
    buffer_text(out, record_type_name(record->type));
    switch (record->type) {
    case PERF_RECORD_COMM:
        put_comm(out, record);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        put_task(out, record);
        break;
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        put_mapping(out, record);
        break;
    case PERF_RECORD_LOST:
        buffer_printf(out, " lost %" PRIu64, lost_decode(record));
        break;
    default:
        put_switch(out, record);
    }
    buffer_char(out, '\n');
}
