#include "base/notifier.h"

#include <stdarg.h>
#include <stdio.h>

void notify(struct notifier *notifier, const char *format, ...)
{
    if (!notifier || !notifier->notice)
        return;
    // On the stack, so that a notice survives a lack of memory.
    char text[8192];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    notifier->notice(notifier, text);
}

void notify_progress(struct notifier *notifier, const char *task, uint64_t done, uint64_t total)
{
    if (notifier && notifier->progress)
        notifier->progress(notifier, task, done, total);
}
