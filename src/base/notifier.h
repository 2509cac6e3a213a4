// How the library, which never prints, tells the user something that is not an error.
#pragma once

#include "base/compiler.h"

// Any thread may call either function. Both the notifier and its functions may be NULL.
struct notifier {
    // One line with no newline. It may hold text from a recording, unescaped.
    void (*notice)(struct notifier *self, const char *text);
    // `total` is 0 when unknown. A NULL `task` ends the display.
    void (*progress)(struct notifier *self, const char *task, uint64_t done, uint64_t total);
};

void notify(struct notifier *notifier, const char *format, ...) PRINTF_LIKE(2, 3);
void notify_progress(struct notifier *notifier, const char *task, uint64_t done, uint64_t total);
