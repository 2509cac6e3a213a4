#include "timeline/history.h"

#include "base/containers/search.h"

struct error *history_set(struct history_table *table, int64_t id, struct version version)
{
    struct history *history = histories_insert(&table->histories, id, NULL);
    bool has_versions = history && history->versions.count;
    if (!history || !vector_reserve(&history->versions, history->versions.count + 1) ||
        !vector_push(&table->successions, (struct succession){version.from, id})) {
        address_space_release(version.space, &table->spares);
        return error_no_memory();
    }
    if (has_versions && vector_last(&history->versions)->from == version.from)
        address_space_release(history->versions.items[--history->versions.count].space,
                              &table->spares);
    history->versions.items[history->versions.count++] = version;
    return NULL;
}

struct version history_at(const struct history_table *table, int64_t id, uint64_t time,
                          uint64_t *from, uint64_t *until)
{
    const struct history *history = histories_find(&table->histories, id);
    if (!history)
        return (struct version){0};
    const struct version *versions = history->versions.items;
    size_t later =
        PARTITION_POINT(history->first, history->versions.count, i, versions[i].from <= time);
    if (later < history->versions.count)
        *until = MINIMUM(*until, versions[later].from);
    if (later == history->first)
        return (struct version){0};
    *from = MAXIMUM(*from, versions[later - 1].from);
    return versions[later - 1];
}

struct version history_latest(const struct history_table *table, int64_t id)
{
    const struct history *history = histories_find(&table->histories, id);
    return history && history->versions.count ? *vector_last(&history->versions)
                                              : (struct version){0};
}

static void retire_versions(struct history_table *table, int64_t id, uint64_t time)
{
    struct history *history = histories_find(&table->histories, id);
    if (!history || !history->versions.count)
        return;
    const struct version *versions = history->versions.items;
    size_t last = history->versions.count - 1;
    while (history->first < last && versions[history->first + 1].from <= time)
        address_space_release(versions[history->first++].space, &table->spares);
    if (history->first == last && !versions[last].name && !versions[last].space) {
        vector_free(&history->versions);
        histories_remove(&table->histories, id);
    } else if (history->first > last / 2) {
        vector_drop_front(&history->versions, history->first);
        history->first = 0;
    }
}

void history_retire(struct history_table *table, uint64_t time)
{
    for (; table->first_succession < table->successions.count; table->first_succession++) {
        const struct succession *next = &table->successions.items[table->first_succession];
        if (next->time > time)
            break;
        retire_versions(table, next->id, time);
    }
    if (table->first_succession > table->successions.count / 2) {
        vector_drop_front(&table->successions, table->first_succession);
        table->first_succession = 0;
    }
}

void history_table_free(struct history_table *table)
{
    MAP_FOR_EACH(slot, &table->histories) {
        struct history *history = &slot->value;
        for (size_t i = history->first; i < history->versions.count; i++)
            address_space_release(history->versions.items[i].space, &table->spares);
        vector_free(&history->versions);
    }
    spare_nodes_free(&table->spares);
    histories_free(&table->histories);
    vector_free(&table->successions);
}
