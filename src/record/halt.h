// How any of the recorder's threads ends the recording, with or without an error.
#pragma once

#include <stdatomic.h>

#include "base/error.h"

struct halt {
    int fd; // Readable once an end has been asked for.
    _Atomic(struct error *) error;
};

MUST_USE struct error *halt_open(struct halt *halt);
void halt_close(struct halt *halt);

void halt_request(struct halt *halt);
// Asks for the end if there is an error, which it takes. The first is kept. True if there was one.
bool halt_on_error(struct halt *halt, struct error *error);
MUST_USE struct error *halt_take_error(struct halt *halt);
