#include "engine/worker/sum_list.h"

static struct error *gather(struct sum_list *list, const struct summed_region *region)
{
    size_t count = list->unsorted.count;
    TRY_ALLOC(vector_reserve(&list->unsorted, count + region->count + 1));
    // Without a branch, since which slots are free cannot be predicted.
    for (uint32_t i = 0; i < region->capacity; i++) {
        list->unsorted.items[count] = region->slots[i];
        count += region->slots[i].samples != 0;
    }
    list->unsorted.count = count;
    list->first_time = MINIMUM(list->first_time, region->first_time);
    list->last_time = MAXIMUM(list->last_time, region->last_time);
    return NULL;
}

static struct error *sort_and_join(struct sum_list *list)
{
    size_t count = list->unsorted.count;
    TRY_ALLOC(vector_resize_unset(&list->order, 2 * count + 1) &&
              vector_reserve(&list->sums, count + 1));
    struct keyed_index *order = list->order.items;
    for (uint32_t i = 0; i < count; i++)
        order[i] = (struct keyed_index){list->unsorted.items[i].offset, i};
    radix_sort(order, count, order + count);
    size_t kept = 0;
    struct address_sum last = {0};
    for (size_t i = 0; i < count; i++) {
        struct address_sum sum = list->unsorted.items[order[i].index];
        bool repeats = i && sum.offset == last.offset;
        sum.samples += last.samples * repeats;
        sum.weight += last.weight * repeats;
        kept += !repeats;
        list->sums.items[kept - 1] = last = sum;
    }
    list->sums.count = kept;
    return NULL;
}

struct error *sum_list_take(struct sum_list *list, struct region_list *regions)
{
    struct region_key key = regions->items[0]->key;
    list->unsorted.count = list->last_time = 0;
    list->first_time = UINT64_MAX;
    for (; regions->count && equal_regions(regions->items[0]->key, key); regions->count--)
        TRY(gather(list, *regions->items++));
    return sort_and_join(list);
}

void sum_list_free(struct sum_list *list)
{
    vector_free(&list->sums);
    vector_free(&list->unsorted);
    vector_free(&list->order);
}
