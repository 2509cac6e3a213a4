// libperfmill reads any perf.data, and writes recordings that perf and perfmill read.
//
// - A function that can fail returns an error, which the caller frees, or NULL for success.
// - A handle is for one thread at a time. Different handles share nothing.
// - The library never prints, exits or handles a signal.
// - Structs that the library gives out may grow at the end: use them only through its pointers.
// - An options struct begins with its size. Zero means the default, and so does a NULL pointer.
// - Times are nanoseconds. Names from a recording may hold any bytes but NUL.
#ifndef PERFMILL_PERFMILL_H
#define PERFMILL_PERFMILL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

// ---- Errors

struct perfmill_error;

// One line that says what, where and why.
const char *perfmill_error_message(const struct perfmill_error *error);
// That of the failed system call, ENOMEM, EINVAL for a wrong call, or 0 for bad input.
int perfmill_error_errno(const struct perfmill_error *error);
// Accepts NULL.
void perfmill_error_free(struct perfmill_error *error);

// ---- Reading

struct perfmill_reader;

enum {
    PERFMILL_NO_INLINE = 1 << 0,   // No frames for inlined functions.
    PERFMILL_NO_DEMANGLE = 1 << 1, // Names as the linker has them.
    PERFMILL_LINES = 1 << 2,       // Files and lines in frames, which takes time.
};

struct perfmill_open_options {
    size_t size;
    uint32_t flags;
    uint32_t jobs;     // Threads that resolve samples. The default is one for each CPU.
    const char *symfs; // Look for binaries under this folder.
    // Gets warnings, such as that a binary has been rebuilt. It may be called on any thread.
    void (*notice)(void *context, const char *text);
    void *context;
};

// `path` is a file, a FIFO, a directory of `perf record --threads`, or "-" for standard input.
struct perfmill_error *perfmill_open(const char *path, const struct perfmill_open_options *options,
                                     struct perfmill_reader **reader);
// Accepts NULL. Before the end of a pipe, it may wait for the writer's next data.
void perfmill_close(struct perfmill_reader *reader);

struct perf_event_attr; // From <linux/perf_event.h>.

struct perfmill_event {
    const char *name;
    const struct perf_event_attr *attr; // Its `size` says how much of it may be read.
};

struct perfmill_header {
    const char *host, *os_release, *arch; // Each is "" if it was not recorded.
    const char *const *command_line;      // The recorder's. It ends with NULL.
    const struct perfmill_event *const *events;
    size_t event_count;
};

// It lasts as long as the reader.
const struct perfmill_header *perfmill_get_header(const struct perfmill_reader *reader);

struct perfmill_record {
    uint32_t type; // PERF_RECORD_MMAP2 and so on.
    uint32_t size;
    // From its perf_event_header on, in this machine's byte order. It may be unaligned.
    const void *bytes;
    const struct perfmill_event *event; // NULL unless the kernel made the record.
    uint64_t time;                      // 0 if it has none.
};

struct perfmill_frame {
    const struct perfmill_frame *caller; // NULL in the outermost frame.
    uint64_t address;                    // At run time.
    const char *function;                // NULL if nameless.
    const char *binary;                  // Its path, or NULL if nothing was mapped there.
    const char *file;                    // With PERFMILL_LINES, where known. Otherwise NULL.
    uint32_t line;
    bool is_kernel;
    bool is_inlined; // Into `caller`.
};

struct perfmill_sample {
    const struct perfmill_event *event;
    uint64_t time;
    uint64_t period;       // What `perfmill report` sums. Never 0.
    int32_t pid, tid, cpu; // Each is -1 if it was not recorded.
    bool is_stack_cut;     // The stack is known to lack its outer frames.
    const char *comm;
    const struct perfmill_frame *stack; // Innermost first. Without a call chain, just one frame.
};

// A reader gives either its records, in the order of the input and decompressed, or its samples,
// in time order with their stacks unwound and named. The result is NULL at the end, and lasts
// until the next call. The strings of samples and frames last as long as the reader.
struct perfmill_error *perfmill_next_record(struct perfmill_reader *reader,
                                            const struct perfmill_record **record);
struct perfmill_error *perfmill_next_sample(struct perfmill_reader *reader,
                                            const struct perfmill_sample **sample);

// An input that was cut, unfinished or damaged is no error: all that is whole is read.
// After the end, this describes the first fault. It is NULL if there was none.
const char *perfmill_get_damage(const struct perfmill_reader *reader);

// ---- Writing

struct perfmill_writer;

struct perfmill_create_options {
    size_t size;
    // The name of what periods count. The default is "cpu-clock", in nanoseconds.
    const char *event;
};

// Creates a compressed, indexed file with mode 0600. An existing file is an error.
struct perfmill_error *perfmill_create(const char *path,
                                       const struct perfmill_create_options *options,
                                       struct perfmill_writer **writer);

// Times must not decrease from one call to the next. Thread names and mappings hold from their
// time on. After EINVAL, nothing was written and the writer can go on.
struct perfmill_error *perfmill_write_thread(struct perfmill_writer *writer, uint64_t time,
                                             int32_t pid, int32_t tid, const char *comm);
// Executable code of the file `path`, as in /proc/PID/maps.
struct perfmill_error *perfmill_write_mapping(struct perfmill_writer *writer, uint64_t time,
                                              int32_t pid, uint64_t start, uint64_t length,
                                              uint64_t file_offset, const char *path);
// `stack` is the sampled address in user space, then return addresses: from 1 to 8000 in all.
struct perfmill_error *perfmill_write_sample(struct perfmill_writer *writer, uint64_t time,
                                             int32_t pid, int32_t tid, uint64_t period,
                                             const uint64_t *stack, size_t depth);
// Completes the file and frees the writer, even on failure. Then, or if this is never called,
// what reached the file reads as an unfinished recording.
struct perfmill_error *perfmill_finish(struct perfmill_writer *writer);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
