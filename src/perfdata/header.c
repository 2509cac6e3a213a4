#include "perfdata/header.h"

#include "perfdata/attr.h"

void header_free(struct header *header)
{
    VECTOR_FOR_EACH(event, &header->events)
        vector_free(&(*event)->ids);
    vector_free(&header->events);
    event_id_map_free(&header->event_of_id);
    vector_free(&header->build_ids);
    vector_free(&header->command_line);
    vector_free(&header->pmus);
    arena_free(&header->arena);
    *header = (struct header){0};
}

struct error *header_add_event(struct header *header, const struct perf_event_attr *attr,
                               struct event **ret)
{
    if (header->events.count == MAX_EVENTS)
        return error_new("more than the limit of %d events", MAX_EVENTS);
    SCOPED(buffer_free) struct buffer name = {0};
    attr_default_name(attr, &name);
    struct event *event = ARENA_NEW(&header->arena, struct event, 1);
    TRY_ALLOC(event);
    event->attr = *attr;
    event->name = arena_string(&header->arena, buffer_string(&name));
    event->index = event->group_leader = (unsigned)header->events.count;
    event->group_size = 1;
    event_compile_plan(event);
    TRY_ALLOC(!name.failed && event->name && vector_push(&header->events, event));
    if (ret)
        *ret = event;
    return NULL;
}

struct error *header_add_event_id(struct header *header, struct event *event, uint64_t id)
{
    if (header->event_of_id.count == MAX_EVENT_IDS)
        return error_new("more than the limit of %zu event ids", MAX_EVENT_IDS);
    TRY_ALLOC(vector_reserve(&event->ids, event->ids.count + 1));
    bool is_new = false;
    unsigned *owner = event_id_map_insert(&header->event_of_id, id, &is_new);
    TRY_ALLOC(owner);
    if (is_new) {
        *owner = event->index;
        event->ids.items[event->ids.count++] = id;
    }
    return NULL;
}

const struct event *header_event_of_id(const struct header *header, uint64_t id)
{
    const unsigned *index = event_id_map_find(&header->event_of_id, id);
    return index ? header->events.items[*index] : NULL;
}

bool header_has_times(const struct header *header)
{
    VECTOR_FOR_EACH(event, &header->events) {
        if ((*event)->plan.trailer_time == PLAN_ABSENT)
            return false;
    }
    return header->events.count > 0;
}
