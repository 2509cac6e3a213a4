// Differential flame graphs: the stacks of two profiles, matched by name and coloured by change.
#pragma once

#include "base/file.h"
#include "profile/profile.h"

struct flame_side {
    struct recording *recording;
    const struct profile *profile; // Collected with `stacks`.
    uint32_t event;                // In the profile.
};

struct flame_sides {
    struct flame_side old, new;
};

MUST_USE struct error *write_differential_svg(const struct flame_sides *sides,
                                              const struct destination *to);
MUST_USE struct error *write_differential_html(const struct flame_sides *sides,
                                               const struct destination *to);
