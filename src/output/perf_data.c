#include "output/writers.h"

// UNWRITTEN
struct error *write_perf(const struct conversion *conversion)
{
    return error_new("%s: not written yet", conversion->to.name);
}

// UNWRITTEN
struct error *write_perf_pipe(const struct conversion *conversion)
{
    return error_new("%s: not written yet", conversion->to.name);
}
