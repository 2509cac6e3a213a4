// A binary is anything that holds code: an ELF file, the kernel, a module, the vdso, or one
// process's JIT code. Its tables load on first use. All of this is thread-safe, and all that it
// returns lives as long as the binary.
//
// A place in a binary is an "offset": the file offset in an ELF file or module, the run-time
// address in the kernel and in JIT code.
#pragma once

#include "base/error.h"
#include "perfdata/build_id.h"

enum binary_kind {
    BINARY_FILE,
    BINARY_VDSO,
    BINARY_JIT,
    BINARY_DATA,  // The heap, a stack or other memory that has no names.
    BINARY_WAITS, // Holds no code: only the frames that stand for waits.
    BINARY_KERNEL,
    BINARY_MODULE,
    BINARY_KSYMBOL, // A BPF program or a trampoline.
};

// The fixed facts. The rest of a binary is private to this folder.
struct binary {
    enum binary_kind kind;
    uint32_t id;              // In its recording, and never reused. The order follows the input.
    const char *path;         // As perf script shows it.
    const char *short_name;   // As perf report shows it.
    struct build_id build_id; // As recorded.

    char apart[CACHE_LINE]; // Workers read the above for each frame, while the feeder counts.
    size_t mapping_count;   // For the timeline alone: how many of its nodes map the binary.
};

// A binary lasts as long as its recording's `struct binaries`, or while recording until that
// retires it. A reference keeps it for longer, with all its names and lines.
struct binary *binary_retain(struct binary *binary);
// Accepts NULL.
void binary_release(struct binary *binary);
DEFINE_OWNED(binary, binary_release)

static inline bool binary_is_kernel(const struct binary *binary)
{
    return binary->kind >= BINARY_KERNEL;
}

// A longer name is cut.
#define MAX_NAME_SIZE (32 * KIB)

// A function. Within a binary, one function has one `struct symbol`.
struct symbol {
    uint64_t offset, size; // Both 0 for an inlined function.
    const char *raw_name;
    _Atomic(const char *) shown_name; // Private: see symbol_name().
    bool is_first;                    // See symbols/first_functions.h.
};

// Whether it is that function, in any version: `clone@@GLIBC_2.2.5`, or Go's `runtime.mcall.abi0`.
static inline bool symbol_is(const struct symbol *symbol, const char *name)
{
    size_t length = strlen(name);
    if (strncmp(symbol->raw_name, name, length) != 0)
        return false;
    const char *rest = symbol->raw_name + length;
    return !*rest || *rest == '@' || strcmp(rest, ".abi0") == 0;
}

// Demangled on first use, unless the options say otherwise. Never NULL.
const char *symbol_name(struct binary *binary, const struct symbol *symbol);

struct symbol_list {
    const struct symbol **items;
    size_t count;
};

// Does that ahead for many of one binary, which spares its lock. It overwrites the list.
void symbols_demangle(struct binary *binary, struct symbol_list symbols);

// NULL if the offset has no name. `time` matters only to BINARY_JIT.
const struct symbol *binary_find_symbol(struct binary *binary, uint64_t offset, uint64_t time);

struct offset_range {
    uint64_t start, end;
};

// The same, with a stretch around the offset in which the answer is the same and stays so. It is
// the offset alone in JIT code, and where names that are yet to be read could change the answer.
// It holds the offset unless that is UINT64_MAX.
const struct symbol *binary_find_symbol_around(struct binary *binary, uint64_t offset,
                                               uint64_t time, struct offset_range *ret);

// What the debug information says of an offset, innermost function first.
struct source_place {
    const struct symbol *inlined; // NULL in the last place, which is in the real function.
    const char *file;             // NULL if unknown.
    uint32_t line;
    const struct source_place *caller;
    const char *scoped_name; // NULL, or a fuller name than that of `inlined`.
};

// False if the two below would give NULL for every offset.
bool binary_has_places(struct binary *binary);
// NULL without debug information.
const struct source_place *binary_find_source(struct binary *binary, uint64_t offset,
                                              uint64_t time);
// The same with no files or lines, which is much cheaper. NULL too where nothing is inlined.
const struct source_place *binary_find_inlined(struct binary *binary, uint64_t offset);

// Of the kernel: loads now what the first lookup would, for a thread that has nothing better to do.
void binary_preload(struct binary *binary);
// The same for a file's debug information. What is wrong with the file is told only at a lookup.
void binary_preload_places(struct binary *binary);

struct elf_image;
struct object_file;

// The right build of the file or vdso that was mapped, or NULL. See symbols/elf/image.h.
struct elf_image *binary_image(struct binary *binary);
// The same with all that is read from it, or NULL. See symbols/files/object.h.
struct object_file *binary_object_file(struct binary *binary);

enum binary_status {
    BINARY_NAMED,      // Its names came from a file, the kernel or the recording.
    BINARY_STRIPPED,   // It was found, but with no more than dynamic symbols.
    BINARY_MISSING,    // It was not found.
    BINARY_MISMATCHED, // Only a different build was found.
    BINARY_RESTRICTED, // The kernel hides its addresses from this user.
};

enum binary_status binary_status(struct binary *binary);
