// A JIT compiler in miniature. It runs "first" and then "second" at the same address, each for as
// many milliseconds as its second argument says, and logs them as its first says:
//   map    in /tmp/perf-PID.map, before each runs
//   dump   in ./jit-PID.dump, all at exit, as V8 does
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#if defined(__x86_64__)
// dec %rdi; jnz back; ret
static const uint8_t countdown[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
#else
// subs x0, x0, 1; b.ne back; ret
static const uint32_t countdown[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0};
#endif

struct load_record {
    uint32_t kind, size;
    uint64_t time;
    uint32_t pid, tid;
    uint64_t vma, address, code_size, index;
    char name[8];
    uint8_t code[16];
};

static uint64_t now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

int main(int count, char **arguments)
{
    if (count != 3)
        return 2;
    int is_dump = strcmp(arguments[1], "dump") == 0;
    char path[64];
    snprintf(path, sizeof path, is_dump ? "jit-%d.dump" : "/tmp/perf-%d.map", getpid());
    FILE *log = fopen(path, "w+");
    int all = PROT_READ | PROT_WRITE | PROT_EXEC;
    char *code = mmap(NULL, 4096, all, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!log || code == MAP_FAILED)
        return 1;
    memcpy(code, countdown, sizeof countdown);
    __builtin___clear_cache(code, code + sizeof countdown);
    if (is_dump) {
        uint32_t header[10] = {0x4A695444, 1, sizeof header, 0, 0, getpid()};
        if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(log), 0) == MAP_FAILED)
            return 1;
        fwrite(header, sizeof header, 1, log);
    }

    for (unsigned round = 0; round < 2; round++) {
        struct load_record load = {.size = sizeof load,
                                   .time = now(CLOCK_MONOTONIC),
                                   .address = (uintptr_t)code,
                                   .code_size = sizeof load.code,
                                   .index = round};
        snprintf(load.name, sizeof load.name, round ? "second" : "first");
        if (is_dump) {
            fwrite(&load, sizeof load, 1, log);
        } else {
            fprintf(log, "%p %zx %s\n", (void *)code, sizeof load.code, load.name);
            fflush(log);
        }
        uint64_t length = strtoul(arguments[2], NULL, 10) * 1000000;
        for (uint64_t end = now(CLOCK_THREAD_CPUTIME_ID) + length;
             now(CLOCK_THREAD_CPUTIME_ID) < end;)
            ((void (*)(long))code)(1000000);
        // Long enough for a recorder to have written those samples, and looked at the log.
        usleep(1300000);
    }
    printf("%d\n", getpid());
    return fclose(log) != 0;
}
