// libtraceevent's printer trusts both the format and the sample: it divides by whatever it is
// given, and reads as many bytes as a field says. This makes a parsed format safe for any sample.
#pragma once

#include <event-parse.h>

#include "base/compiler.h"

// A guarded format reads less than this past the end of a sample.
#define PRINT_GUARD_SLACK (128 * KIB)

struct print_guard {
    bool needs_contents; // It cannot print a sample in which a located field is empty.
};

// Puts a limit on each length and index in the event's print format. False if the format cannot
// be made safe, or without memory.
MUST_USE bool print_guard_apply(struct tep_event *event, struct print_guard *ret);
