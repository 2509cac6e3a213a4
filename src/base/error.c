#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const struct error no_memory = {ERROR_NO_MEMORY, ENOMEM, "out of memory"};

struct error *error_no_memory(void)
{
    return (struct error *)&no_memory;
}

PRINTF_LIKE(4, 0)
static struct error *build(enum error_kind kind, int errnum, const char *cause, const char *format,
                           va_list arguments)
{
    char *text = NULL;
    if (vasprintf(&text, format, arguments) < 0)
        return error_no_memory();
    size_t size = strlen(text) + (cause ? strlen(cause) + 2 : 0) + 1;
    struct error *error = malloc(sizeof *error + size);
    if (error) {
        char *message = (char *)(error + 1);
        snprintf(message, size, "%s%s%s", text, cause ? ": " : "", cause ? cause : "");
        *error = (struct error){kind, errnum, message};
    }
    free(text);
    return error ? error : error_no_memory();
}

#define BUILD(kind, errnum, cause, format)                                                         \
    ({                                                                                             \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        struct error *built = build(kind, errnum, cause, format, arguments);                       \
        va_end(arguments);                                                                         \
        built;                                                                                     \
    })

struct error *error_new(const char *format, ...)
{
    return BUILD(ERROR_FAILED, 0, NULL, format);
}

struct error *error_usage(const char *format, ...)
{
    return BUILD(ERROR_USAGE, 0, NULL, format);
}

struct error *error_system(int errnum, const char *format, ...)
{
    char room[128];
    return BUILD(ERROR_FAILED, errnum, strerror_r(errnum, room, sizeof room), format);
}

struct error *error_context(struct error *cause, const char *format, ...)
{
    if (!cause || cause == &no_memory)
        return cause;
    struct error *error = BUILD(cause->kind, cause->errnum, cause->message, format);
    error_free(cause);
    return error;
}

struct error *error_first(struct error *first, struct error *second)
{
    if (!first)
        return second;
    error_free(second);
    return first;
}

void error_free(struct error *error)
{
    if (error != &no_memory)
        free(error);
}
