#include "api/boundary.h"

#include <errno.h>
#include <string.h>

// Far more than any version will have, and less than most uninitialized sizes.
#define MAX_OPTIONS_SIZE 4096

const char *perfmill_error_message(const struct perfmill_error *error)
{
    return ((const struct error *)error)->message;
}

int perfmill_error_errno(const struct perfmill_error *error)
{
    const struct error *inner = (const struct error *)error;
    return inner->kind == ERROR_NO_MEMORY ? ENOMEM
           : inner->kind == ERROR_USAGE   ? EINVAL
                                          : inner->errnum;
}

void perfmill_error_free(struct perfmill_error *error)
{
    if (error)
        error_free((struct error *)error);
}

struct error *options_take(void *ours, size_t our_size, const void *theirs)
{
    if (!theirs)
        return NULL;
    size_t size = *(const size_t *)theirs;
    if (size < sizeof size || size > MAX_OPTIONS_SIZE)
        return error_usage("the options' `size` is %zu: set it to the size of the struct", size);
    for (size_t i = our_size; i < size; i++) {
        if (((const uint8_t *)theirs)[i])
            return error_usage("an option is set that libperfmill " PERFMILL_VERSION " lacks");
    }
    memcpy(ours, theirs, MINIMUM(size, our_size));
    return NULL;
}
