#include "record/control.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>

#include "base/text.h"

static struct error *open_end(const char *name, bool is_fifo, int *ret)
{
    uint64_t number = 0;
    struct stat status;
    if (!is_fifo && (!parse_unsigned(name, &number) || number > INT_MAX))
        return error_usage("`%s` is not a descriptor", name);
    if (is_fifo && stat(name, &status) == 0 && !S_ISFIFO(status.st_mode))
        return error_new("%s is not a FIFO; make one with mkfifo", name);
    // Opened both ways, a FIFO neither waits for the other side nor ends when that goes.
    *ret = is_fifo ? open(name, O_RDWR | O_NONBLOCK | O_CLOEXEC)
                   : fcntl((int)number, F_DUPFD_CLOEXEC, 0);
    return *ret < 0 ? error_system(errno, "%s%s", is_fifo ? "" : "descriptor ", name) : NULL;
}

struct error *control_open(struct control *control, const char *description)
{
    bool is_fifo = starts_with(description, "fifo:");
    if (!is_fifo && !starts_with(description, "fd:"))
        return error_usage("`%s` is neither fifo:COMMANDS[,ACKS] nor fd:N[,M]", description);
    AUTO_FREE char *names = strdup(strchr(description, ':') + 1);
    TRY_ALLOC(names);
    char *second = names;
    TRY(open_end(strsep(&second, ","), is_fifo, &control->fd));
    return second ? open_end(second, is_fifo, &control->acknowledgement_fd) : NULL;
}

void control_close(struct control *control)
{
    close_at_scope_end(&control->fd);
    close_at_scope_end(&control->acknowledgement_fd);
    *control = NO_CONTROL;
}

// The descriptors may be shared with the caller, so they cannot be made non-blocking.
static bool is_ready(int fd, short event)
{
    return poll(&(struct pollfd){fd, event}, 1, 0) > 0;
}

bool control_read(struct control *control, char command[MAX_CONTROL_COMMAND])
{
    size_t length = 0;
    // As in perf, a command also ends where the input pauses.
    while (length < MAX_CONTROL_COMMAND - 1 && is_ready(control->fd, POLLIN)) {
        char byte = 0;
        ssize_t count = read(control->fd, &byte, 1);
        if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) {
            close(control->fd);
            control->fd = -1;
        }
        if (count <= 0 || byte == '\n' || !byte)
            break;
        command[length++] = byte;
    }
    command[length] = 0;
    return length > 0;
}

void control_acknowledge(const struct control *control)
{
    // perf sends the NUL too, and its clients count on five bytes.
    static const char answer[] = "ack\n";
    if (is_ready(control->acknowledgement_fd, POLLOUT))
        (void)!write(control->acknowledgement_fd, answer, sizeof answer);
}
