// Errors are returned objects, NULL for success. The message says what, where and why.
#pragma once

#include "base/compiler.h"

enum error_kind {
    ERROR_FAILED,
    ERROR_USAGE, // The request itself is wrong, whatever the input.
    ERROR_NO_MEMORY,
};

struct error {
    enum error_kind kind;
    int errnum; // 0 unless a system call failed.
    const char *message;
};

#define RETURNS_ERROR MUST_USE __attribute__((returns_nonnull, cold))

RETURNS_ERROR struct error *error_new(const char *format, ...) PRINTF_LIKE(1, 2);
RETURNS_ERROR struct error *error_usage(const char *format, ...) PRINTF_LIKE(1, 2);
// Appends ": " and the text of `errnum`.
RETURNS_ERROR struct error *error_system(int errnum, const char *format, ...) PRINTF_LIKE(2, 3);
// Never allocates.
RETURNS_ERROR struct error *error_no_memory(void);

// Puts the text and ": " before the message of `cause`, which it consumes. NULL stays NULL.
MUST_USE struct error *error_context(struct error *cause, const char *format, ...)
    PRINTF_LIKE(2, 3);
// Returns `first` unless it is NULL, and frees the other.
MUST_USE struct error *error_first(struct error *first, struct error *second);
void error_free(struct error *error);
DEFINE_OWNED(error, error_free)

#define TRY(call)                                                                                  \
    do {                                                                                           \
        struct error *tried_ = (call);                                                             \
        if (UNLIKELY(tried_))                                                                      \
            return tried_;                                                                         \
    } while (0)

// For calls that give NULL or false when memory runs out.
#define TRY_ALLOC(result)                                                                          \
    do {                                                                                           \
        if (UNLIKELY(!(result)))                                                                   \
            return error_no_memory();                                                              \
    } while (0)
