// "Did you mean...?": finds the known word that is closest to a mistyped one.
#pragma once

#include "base/compiler.h"

// Set `typed`, zero the rest, and offer each known word.
struct suggestion {
    const char *typed;
    const char *best; // Borrowed from the offer. NULL while nothing is close.
    size_t distance;
};

// True if `word` is the best so far. Of equally close words the first wins.
bool suggestion_offer(struct suggestion *suggestion, const char *word);
