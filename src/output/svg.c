// A flame graph of one event.
#include "output/flame/picture.h"
#include "output/writers.h"

struct error *write_svg(const struct conversion *conversion)
{
    SCOPED(profile_free) struct profile profile = {0};
    struct profile_request request = {.stacks = true, .comms = true};
    TRY(profile_collect(conversion->inputs, &request, &profile));
    const struct recording *recording = conversion->inputs.items[0];
    uint32_t event = 0;
    TRY(fold_sole_event(recording, &profile, "svg", &event));

    SCOPED(flame_graph_free) struct flame_graph graph = {0};
    graph.tree.detail = FLAME_BY_KIND;
    graph.tree.has_thread_frames = true;
    graph.tree.is_reversed = conversion->reverse;
    TRY(flame_graph_add(&graph, &profile, event, SIDE_NEW));
    TRY(flame_graph_arrange(&graph));

    SCOPED(arena_free) struct arena arena = {0};
    struct flame_picture picture = {&graph, fold_title(conversion->inputs, &arena), {"No samples"}};
    TRY_ALLOC(picture.title);
    if (event != PROFILE_NONE) {
        picture.measure = fold_measure(recording, &profile, event);
        picture.samples[SIDE_NEW] = profile.events.items[event].samples;
    }
    return flame_picture_write(&picture, &conversion->to);
}
