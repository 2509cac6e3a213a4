// What the fuzz targets share. scripts/fuzz builds and runs each tests/fuzz/fuzz_NAME.c, with:
//   inputs/NAME/   small seeds, and an input for each fault that was ever found
//   NAME.dict      a libFuzzer dictionary, if there is one
//   make_seeds.py  for seeds that are better described than stored
#pragma once

#include "base/cursor.h"
#include "base/error.h"

// Each target defines this, and returns 0.
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

// A descriptor of a regular file in memory with these contents. The caller closes it.
int fuzz_file(struct span contents);
// The same, but the reading end of a pipe that has no writer left. It holds at most 1 MiB.
int fuzz_pipe(struct span contents);

struct fuzz_path {
    char text[32];
};

// A path by which the descriptor's file can be opened again.
struct fuzz_path fuzz_path_of(int fd);

// Frees an error, which is a fine answer to bad input, and says whether there was none.
bool fuzz_succeeded(struct error *error);

// A broken promise is a fault like a crash.
#define FUZZ_REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
_Noreturn void fuzz_fail(const char *file, int line, const char *condition);
