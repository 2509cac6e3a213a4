#include "output/writers.h"

// UNWRITTEN
struct error *write_html(const struct conversion *conversion)
{
    return error_new("%s: not written yet", conversion->to.name);
}
