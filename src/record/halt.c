#include "record/halt.h"

#include <errno.h>
#include <sys/eventfd.h>

struct error *halt_open(struct halt *halt)
{
    halt->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return halt->fd < 0 ? error_system(errno, "eventfd") : NULL;
}

void halt_close(struct halt *halt)
{
    if (halt->fd >= 0)
        close(halt->fd);
    error_free(halt_take_error(halt));
}

void halt_request(struct halt *halt)
{
    eventfd_write(halt->fd, 1);
}

bool halt_on_error(struct halt *halt, struct error *error)
{
    if (!error)
        return false;
    struct error *none = NULL;
    if (!atomic_compare_exchange_strong(&halt->error, &none, error))
        error_free(error);
    halt_request(halt);
    return true;
}

struct error *halt_take_error(struct halt *halt)
{
    return atomic_exchange(&halt->error, NULL);
}
