// What passes between callers of libperfmill and the inside: errors and options.
#pragma once

#include <perfmill/perfmill.h>

#include "base/error.h"

// The public type is never defined: it is another name for the same object.
static inline struct perfmill_error *public_error(struct error *error)
{
    return (struct perfmill_error *)error;
}

// Copies size-prefixed options, which may be NULL or come from an older or newer header, into the
// zeroed `ours`. A setting that this version does not know is an error.
MUST_USE struct error *options_take(void *ours, size_t our_size, const void *theirs);
