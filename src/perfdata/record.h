// Records other than samples: views of their bytes, decoders and encoders.
// Every record above the reader is in this machine's byte order.
#pragma once

#include "base/buffer.h"
#include "perfdata/header.h"

struct record {
    uint32_t type;
    uint16_t misc;
    struct span bytes; // The whole record, borrowed.
    // Of a kernel record: its event, and its time, or 0 if it has none. Otherwise NULL and 0.
    const struct event *event;
    uint64_t time;
};

// Takes the record at the start of `bytes` and finds its event and time. Returns NULL, or the
// reason why it is malformed. The decoders succeed on a record that passed.
const char *record_parse(const struct header *header, struct span bytes, struct record *ret);

// perf's name, such as "MMAP2", or NULL if the type is unknown.
const char *record_type_name(uint32_t type);
// Whether it changes what later samples mean. These get chunks of their own.
bool record_is_metadata(uint32_t type);

static inline uint8_t record_mode(const struct record *record)
{
    return record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
}

// What follows the record header, less the trailer of a kernel record.
struct cursor record_body(const struct record *record);

#define NO_CPU UINT32_MAX

// The trailer of a kernel record. What the event does not sample is -1, NO_CPU or 0.
struct record_origin {
    int32_t pid, tid;
    uint32_t cpu;
    uint64_t time, id;
};

// MMAP or MMAP2.
struct mmap_record {
    int32_t pid, tid;
    uint64_t start, length, file_offset;
    uint32_t major, minor;
    uint64_t inode, generation;
    struct build_id build_id;
    uint32_t protection, flags; // PROT_* and MAP_*; inferred for MMAP.
    uint8_t mode;
    const char *path;
};

struct comm_record {
    int32_t pid, tid;
    bool is_exec;
    const char *name;
};

// FORK or EXIT.
struct task_record {
    int32_t pid, parent_pid, tid, parent_tid;
    uint64_t time;
};

struct ksymbol_record {
    uint64_t address;
    uint32_t length;
    uint16_t kind;
    bool is_removal;
    const char *name;
};

struct record_origin record_origin(const struct record *record);
struct mmap_record mmap_decode(const struct record *record);
struct comm_record comm_decode(const struct record *record);
struct task_record task_decode(const struct record *record);
struct ksymbol_record ksymbol_decode(const struct record *record);
// A BUILD_ID record, or an entry of the feature. The path is borrowed.
struct build_id_entry build_id_decode(const struct record *record);
// The count in a LOST or LOST_SAMPLES record.
uint64_t lost_decode(const struct record *record);

// Appends a record header, and returns its place for record_end().
size_t record_begin(struct buffer *out, uint32_t type, uint16_t misc);
// Pads to a multiple of 8 and fills in the size, which the caller keeps within MAX_RECORD_SIZE.
void record_end(struct buffer *out, size_t start);
// Pads, appends the trailer that `event` calls for, and ends the record.
void record_end_with_origin(struct buffer *out, size_t start, const struct event *event,
                            const struct record_origin *origin);

// Each appends a whole record. A mapping becomes an MMAP2, with its build id if it has one.
void mmap_encode(struct buffer *out, const struct mmap_record *mmap, const struct event *event,
                 const struct record_origin *origin);
void comm_encode(struct buffer *out, const struct comm_record *comm, const struct event *event,
                 const struct record_origin *origin);
void task_encode(struct buffer *out, uint32_t type, uint16_t misc, const struct task_record *task,
                 const struct event *event, const struct record_origin *origin);
