// The binaries of one recording, each made once however many processes map it.
// One thread adds to it, while any number use the binaries.
#pragma once

#include "base/notifier.h"
#include "perfdata/record.h"
#include "symbols/binary.h"

struct symbol_options {
    bool keep_mangled;
    const char *symfs, *vmlinux, *kallsyms; // Each may be NULL.
    // The recorded processes are running now: reach their files through /proc while that works.
    bool is_live;
};

struct binaries;

// Borrows its arguments. `input_path` is NULL unless the recording is a directory.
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

// While recording: opens the mapped file now, through the process's own view, before the process
// can exit or the file be replaced. Call it as soon as a mapping is seen, from any thread.
// binaries_for_mapping() does the same, but only when the timeline gets that far.
MUST_USE struct error *binaries_reach(struct binaries *binaries, const struct mmap_record *mmap);

// Takes each record that is not from the kernel, in input order, and uses those that bear on
// names: NOTE_NAMES, BUILD_ID, TIME_CONV and simpleperf's symbols.
MUST_USE struct error *binaries_take_record(struct binaries *binaries, const struct record *record);

// Whether those records have begun to name JIT code, whose names may come after its samples.
bool binaries_may_get_late_names(const struct binaries *binaries);

// Lookups cannot fail, so a lack of memory in one is reported here, afterwards.
MUST_USE struct error *binaries_check(struct binaries *binaries);

size_t binaries_count(const struct binaries *binaries);
struct binary *binaries_get(const struct binaries *binaries, uint32_t id);
