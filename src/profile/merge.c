#include "profile/merge.h"

#include "base/containers/sort.h"
#include "base/text.h"

static void merger_free(struct merger *merger)
{
    arena_free(&merger->arena);
}

static struct error *make_renumberings(struct merger *merger)
{
    struct arena *arena = &merger->arena;
    TRY_ALLOC(merger->renumberings = ARENA_NEW(arena, struct renumbering, merger->partials.count));
    for (size_t i = 0; i < merger->partials.count; i++) {
        struct partial *partial = &merger->partials.items[i];
        struct renumbering *to = &merger->renumberings[i];
        TRY_ALLOC(to->threads = ARENA_NEW(arena, uint32_t, partial->threads.count + 1));
        TRY_ALLOC(to->details = ARENA_NEW(arena, uint32_t, partial->details.count + 1));
    }
    return NULL;
}

struct thread_item {
    struct profile_thread thread;
    uint32_t *index;
};

static bool thread_before(const struct thread_item *one, const struct thread_item *other)
{
    const struct profile_thread *a = &one->thread;
    const struct profile_thread *b = &other->thread;
    return (compare_optional_strings(a->host, b->host) ?: COMPARE(a->pid, b->pid)
            ?: COMPARE(a->tid, b->tid) ?: compare_optional_strings(a->comm, b->comm)
            ?: COMPARE(a->cpu, b->cpu) ?: compare_optional_strings(a->core, b->core) ?: tags_compare(a->tags, b->tags)) < 0;
}
DEFINE_SORT(sort_threads, struct thread_item, thread_before)

static struct error *merge_threads(struct merger *merger)
{
    SCOPED_VECTOR(struct thread_item) items = {0};
    for (size_t i = 0; i < merger->partials.count; i++) {
        struct partial *partial = &merger->partials.items[i];
        for (size_t index = 0; index < partial->threads.count; index++) {
            struct thread_item item = {partial->threads.items[index],
                                       &merger->renumberings[i].threads[index]};
            TRY_ALLOC(vector_push(&items, item));
        }
    }
    TRY_ALLOC(sort_threads(items.items, items.count));
    VECTOR_FOR_EACH(item, &items) {
        if (item == items.items || thread_before(item - 1, item)) {
            TRY(tag_pool_intern(&merger->profile->tags, &item->thread.tags));
            TRY_ALLOC(vector_push(&merger->profile->threads, item->thread));
        }
        struct profile_thread *thread = vector_last(&merger->profile->threads);
        thread->last_time = MAXIMUM(thread->last_time, item->thread.last_time);
        merger->profile->end_time = MAXIMUM(merger->profile->end_time, thread->last_time);
        *item->index = (uint32_t)merger->profile->threads.count - 1;
    }
    return NULL;
}

struct detail_item {
    struct profile_detail detail;
    uint32_t *index;
};

static bool detail_before(const struct detail_item *one, const struct detail_item *other)
{
    const struct profile_detail *a = &one->detail;
    const struct profile_detail *b = &other->detail;
    return (COMPARE(a->from, b->from) ?: COMPARE(a->to, b->to) ?: COMPARE(a->flags, b->flags)
            ?: COMPARE(a->latency, b->latency) ?: compare_optional_strings(a->text, b->text)) < 0;
}
DEFINE_SORT(sort_details, struct detail_item, detail_before)

static struct error *merge_details(struct merger *merger)
{
    SCOPED_VECTOR(struct detail_item) items = {0};
    for (size_t i = 0; i < merger->partials.count; i++) {
        const struct renumbering *to = &merger->renumberings[i];
        const struct partial *partial = &merger->partials.items[i];
        for (size_t index = 0; index < partial->details.count; index++) {
            struct detail_item item = {partial->details.items[index], &to->details[index]};
            item.detail.from = renumber(to->frames, item.detail.from);
            item.detail.to = renumber(to->frames, item.detail.to);
            TRY_ALLOC(vector_push(&items, item));
        }
    }
    TRY_ALLOC(sort_details(items.items, items.count));
    VECTOR_FOR_EACH(item, &items) {
        if (item == items.items || detail_before(item - 1, item)) {
            struct profile_detail detail = item->detail;
            TRY_ALLOC(!detail.text ||
                      (detail.text = string_pool_intern(&merger->profile->strings, detail.text)));
            TRY_ALLOC(vector_push(&merger->profile->details, detail));
        }
        *item->index = (uint32_t)merger->profile->details.count - 1;
    }
    return NULL;
}

static void merge_start_time(struct merger *merger)
{
    struct profile *profile = merger->profile;
    uint64_t first = UINT64_MAX;
    for (size_t i = 0; i < merger->partials.count; i++) {
        const struct partial *partial = &merger->partials.items[i];
        if (partial->threads.count)
            first = MINIMUM(first, partial->first_time);
    }
    profile->start_time = MINIMUM(first, profile->end_time);
    if (merger->request->time_step)
        profile->start_time -= profile->start_time % merger->request->time_step;
}

struct error *partials_merge(struct partial_list partials, struct binary_list binaries,
                             struct pool *pool, struct profile *profile)
{
    SCOPED(merger_free)
    struct merger merger = {
        .partials = partials,
        .binaries = binaries,
        .request = partials.items[0].request,
        .profile = profile,
    };
    profile->pool = pool;
    TRY(unfold_strays(&merger));
    TRY(make_renumberings(&merger));
    TRY(merge_frames(&merger));
    TRY(merge_nodes(&merger));
    TRY(merge_threads(&merger));
    TRY(merge_strays(&merger));
    TRY(merge_details(&merger));
    merge_start_time(&merger);
    return merger.request->lists_samples ? merge_samples(&merger) : merge_entries(&merger);
}
