// UNWRITTEN
#include "symbols/binary.h"

const struct source_place *binary_find_source(struct binary *binary, uint64_t offset, uint64_t time)
{
    (void)binary, (void)offset, (void)time;
    return NULL;
}

const struct source_place *binary_find_inlined(struct binary *binary, uint64_t offset)
{
    (void)binary, (void)offset;
    return NULL;
}
