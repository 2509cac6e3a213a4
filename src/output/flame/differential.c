// Stacks are matched without their threads and binaries, whose names a rebuild may change.
#include "output/flame/differential.h"

#include "output/flame/picture.h"
#include "output/html/page.h"

// NULL without memory.
static const char *title_of(const struct flame_sides *sides, struct arena *arena)
{
    return arena_printf(arena, "old: %s → new: %s", recording_name(sides->old.recording),
                        recording_name(sides->new.recording));
}

static struct measure measure_of(const struct flame_side *side)
{
    return fold_measure(side->recording, side->profile, side->event);
}

static uint64_t samples_of(const struct flame_side *side)
{
    return side->profile->events.items[side->event].samples;
}

struct error *write_differential_svg(const struct flame_sides *sides, const struct destination *to)
{
    SCOPED(flame_graph_free) struct flame_graph graph = {.tree.detail = FLAME_BY_KIND};
    TRY(flame_graph_add(&graph, sides->old.profile, sides->old.event, SIDE_OLD));
    TRY(flame_graph_add(&graph, sides->new.profile, sides->new.event, SIDE_NEW));
    TRY(flame_graph_arrange(&graph));

    SCOPED(arena_free) struct arena arena = {0};
    struct flame_picture picture = {
        .graph = &graph,
        .title = title_of(sides, &arena),
        .measure = measure_of(&sides->new),
        .samples = {[SIDE_OLD] = samples_of(&sides->old), [SIDE_NEW] = samples_of(&sides->new)},
        .is_differential = true,
    };
    TRY_ALLOC(picture.title);
    return flame_picture_write(&picture, to);
}

struct error *write_differential_html(const struct flame_sides *sides, const struct destination *to)
{
    SCOPED(page_stacks_free) struct page_stacks stacks = {.tree.detail = FLAME_BY_KIND};
    TRY(page_stacks_add(&stacks, sides->old.profile, sides->old.event, 0));
    TRY(page_stacks_add(&stacks, sides->new.profile, sides->new.event, 1));
    TRY(page_stacks_finish(&stacks));

    SCOPED(arena_free) struct arena arena = {0};
    struct recording *recordings[] = {sides->old.recording, sides->new.recording};
    struct measure measures[] = {measure_of(&sides->old), measure_of(&sides->new)};
    struct page page = {title_of(sides, &arena), &stacks, {recordings, 2}, measures, 2};
    TRY_ALLOC(page.title);
    return page_write(&page, to);
}
