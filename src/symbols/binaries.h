// The binaries of one recording, each made once however many processes map it.
// It is for one thread, the feeder, while any number use the binaries.
#pragma once

#include "base/notifier.h"
#include "perfdata/record.h"
#include "symbols/binary.h"
#include "symbols/options.h"

struct binaries;

// The header, the path, the notifier and the options' strings must last as long as any binary is
// used. `input_path` is NULL unless the recording is a directory.
MUST_USE struct error *binaries_create(const struct header *header, const char *input_path,
                                       const struct symbol_options *options,
                                       struct notifier *notifier, struct binaries **ret);
void binaries_destroy(struct binaries *binaries);
DEFINE_OWNED(binaries, binaries_destroy)

// A binary in memory: offset = run-time address - bias.
struct placed_binary {
    struct binary *binary;
    uint64_t bias;
};

// Cheap: nothing is loaded yet.
MUST_USE struct error *binaries_for_mapping(struct binaries *binaries,
                                            const struct mmap_record *mmap,
                                            struct placed_binary *ret);
MUST_USE struct error *binaries_for_ksymbol(struct binaries *binaries,
                                            const struct ksymbol_record *ksymbol,
                                            struct placed_binary *ret);
MUST_USE struct error *binaries_for_waits(struct binaries *binaries, struct binary **ret);

// A process is forked, or begins a program. Its JIT code is not that of an earlier one with its
// pid.
MUST_USE struct error *binaries_begin_process(struct binaries *binaries, int32_t pid,
                                              uint64_t time);
void binaries_end_process(struct binaries *binaries, int32_t pid);

// While recording: opens the mapped file now, through the process's own view, before the process
// can exit or the file be replaced. Call it as soon as a mapping is seen, with the mapping's time.
// binaries_for_mapping() does the same, but only when the timeline gets that far. `ret_is_new`
// says whether it had not been mapped before.
MUST_USE struct error *binaries_open_early(struct binaries *binaries,
                                           const struct mmap_record *mmap, uint64_t time,
                                           bool *ret_is_new);
// While recording: the inode that the mapping's record must give, before anything else sees it.
// It is the true one, unless that has stood for another file at this path, since deleted or
// overwritten.
uint64_t binaries_inode_to_record(struct binaries *binaries, const struct mmap_record *mmap);
bool binaries_are_live(const struct binaries *binaries);
// While recording: lets go of what nothing maps from `time` on. timeline_retire() calls it.
void binaries_retire(struct binaries *binaries, uint64_t time);

// Takes each record that is not from the kernel, in input order, and uses those that bear on
// names: perfmill's notes, BUILD_ID, TIME_CONV and simpleperf's symbols.
MUST_USE struct error *binaries_take_record(struct binaries *binaries, const struct record *record);

// Whether those records have begun to name JIT code, whose names may come after its samples.
bool binaries_may_get_late_names(const struct binaries *binaries);

// The first few files of which the recording stores names, so that it has samples in them, in the
// order of their notes. NULL past the last so far. Any thread may call it, unless recording.
struct binary *binaries_named_file(const struct binaries *binaries, size_t index);

// Lookups cannot fail, so a lack of memory or of descriptors in one is reported here, afterwards.
// Any thread may call it.
MUST_USE struct error *binaries_check(struct binaries *binaries);

struct binary_list {
    struct binary *const *items;
    size_t count;
};

// By id, unless some were retired.
struct binary_list binaries_list(const struct binaries *binaries);
