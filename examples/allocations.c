// Records where this program allocates memory, as a profile whose event is "bytes".
//
//     cc -g allocations.c $(pkg-config --cflags --libs perfmill) -o allocations
//     ./allocations bytes.data && perfmill report -i bytes.data
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <execinfo.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <perfmill/perfmill.h>

#define NOT_INLINED __attribute__((noinline))
#define MOST_FRAMES 64

static struct perfmill_writer *writer;
static uint64_t now = 1; // Any clock will do, even a counter.

static void check(struct perfmill_error *error)
{
    if (!error)
        return;
    fprintf(stderr, "allocations: %s\n", perfmill_error_message(error));
    perfmill_error_free(error);
    exit(1);
}

static int write_mappings(struct dl_phdr_info *object, size_t size, void *program)
{
    (void)size;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
            check(perfmill_write_mapping(
                writer, now, getpid(), object->dlpi_addr + segment->p_vaddr, segment->p_memsz,
                segment->p_offset, *object->dlpi_name ? object->dlpi_name : program));
    }
    return 0;
}

static NOT_INLINED void *allocate(size_t size)
{
    void *frames[MOST_FRAMES];
    uint64_t stack[MOST_FRAMES];
    size_t depth = 0;
    for (int i = 0, count = backtrace(frames, MOST_FRAMES); i < count; i++) {
        if (depth || frames[i] == __builtin_return_address(0)) // Begin at the caller.
            stack[depth++] = (uintptr_t)frames[i];
    }
    check(perfmill_write_sample(writer, ++now, getpid(), gettid(), size, stack, depth));
    return malloc(size);
}

static NOT_INLINED void make_many_small(void)
{
    for (int i = 0; i < 1000; i++)
        free(allocate(100));
}

static NOT_INLINED void make_one_large(void)
{
    free(allocate(300000));
}

int main(int argc, char **argv)
{
    struct perfmill_create_options options = {.size = sizeof options, .event = "bytes"};
    check(perfmill_create(argc > 1 ? argv[1] : "bytes.data", &options, &writer));
    check(perfmill_write_thread(writer, now, getpid(), gettid(), "allocations"));
    char *program = realpath("/proc/self/exe", NULL);
    dl_iterate_phdr(write_mappings, program ? program : argv[0]);
    free(program);

    make_many_small();
    make_one_large();

    check(perfmill_finish(writer));
    return 0;
}
