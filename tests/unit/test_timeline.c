// Address spaces against a model, and timelines that forget against one that does not.
#include <malloc.h>
#include <stdio.h>

#include "checks.h"
#include "timeline/timeline.h"

#define ADDRESSES 96
#define VERSIONS 300
#define PIDS 12
#define TICK (NANOSECONDS_PER_SECOND / 4)

UNIT_TEST(every_version_of_an_address_space_keeps_its_mappings)
{
    struct binary binary = {0};
    struct address_space *spaces[VERSIONS] = {NULL};
    SCOPED(spare_nodes_free) struct spare_nodes spares = {0};
    static uint64_t biases[VERSIONS][ADDRESSES];
    uint64_t seed = 1;
    for (uint64_t version = 1; version < VERSIONS; version++) {
        uint64_t parent = version - 1 - random_below(&seed, MINIMUM(version, 3));
        struct mapping mapping = {.start = random_below(&seed, ADDRESSES), .bias = version};
        uint64_t length = random_below(&seed, 24);
        mapping.end = MINIMUM(mapping.start + length, ADDRESSES);
        mapping.binary = random_below(&seed, 8) ? &binary : NULL;
        assert_succeeds(address_space_map(spaces[parent], &mapping, &spares, &spaces[version]));
        memcpy(biases[version], biases[parent], sizeof biases[0]);
        for (uint64_t address = mapping.start; address < mapping.end; address++)
            biases[version][address] = mapping.binary ? version : 0;
    }
    for (size_t version = 0; version < VERSIONS; version++) {
        for (uint64_t address = 0; address < ADDRESSES; address++) {
            const struct mapping *found = address_space_find(spaces[version], address);
            assert_int_equal(found ? found->bias : 0, biases[version][address]);
            struct mapping around = address_space_around(spaces[version], address);
            assert_in_range(address, around.start, around.end - 1);
            assert_int_equal(around.binary != NULL, found != NULL);
            for (uint64_t at = around.start; at < MINIMUM(around.end, ADDRESSES); at++)
                assert_int_equal(around.bias, biases[version][at]);
        }
        address_space_release(spaces[version], &spares);
    }
    assert_int_equal(binary.mapping_count, 0);
}

struct world {
    struct header header;
    struct symbol_options options;
    struct binaries *binaries;
    struct buffer bytes;
};

static void world_init(struct world *world)
{
    *world = (struct world){0};
    struct perf_event_attr attr = {.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
                                   .sample_id_all = 1};
    assert_succeeds(header_add_event(&world->header, &attr, NULL));
    assert_succeeds(binaries_create(&world->header, NULL, &world->options, NULL, &world->binaries));
}

static void world_free(struct world *world)
{
    binaries_destroy(world->binaries);
    header_free(&world->header);
    buffer_free(&world->bytes);
}

// `other` is the parent, or the number of the page that is mapped.
static struct record make_record(struct world *world, uint32_t type, int32_t pid, int32_t other)
{
    const struct event *event = world->header.events.items[0];
    struct record_origin origin = {pid, pid};
    char name[24];
    snprintf(name, sizeof name, "/name%d", other);
    struct buffer *out = &world->bytes;
    out->size = 0;
    if (type == PERF_RECORD_COMM)
        comm_encode(out, &(struct comm_record){pid, pid, false, name}, event, &origin);
    else if (type == PERF_RECORD_MMAP2)
        mmap_encode(out,
                    &(struct mmap_record){pid, pid, 4096 * (uint64_t)other, 8192,
                                          .mode = PERF_RECORD_MISC_USER, .path = name},
                    event, &origin);
    else
        task_encode(out, type, 0, &(struct task_record){pid, other, pid, other}, event, &origin);
    struct record record;
    assert_null(record_parse(&world->header, buffer_span(out), &record));
    return record;
}

static uint64_t digest(struct timeline *timeline, uint64_t time)
{
    static struct timeline_view view;
    timeline_view_refresh(&view, timeline);
    uint64_t sum = 0;
    for (int32_t pid = 1; pid <= PIDS; pid++) {
        const struct thread_state *thread = timeline_view_thread(&view, pid, pid, time);
        sum = hash_pair(sum, thread->comm ? hash_string(thread->comm) : 0);
        for (uint64_t page = 0; page <= PIDS; page++) {
            const struct mapping *mapping = address_space_find(thread->user, page * 4096);
            sum = hash_pair(sum, mapping ? hash_string(mapping->binary->path) : 0);
        }
    }
    return sum;
}

UNIT_TEST(retiring_changes_no_answer)
{
    static const uint32_t types[] = {PERF_RECORD_COMM, PERF_RECORD_MMAP2, PERF_RECORD_MMAP2,
                                     PERF_RECORD_FORK, PERF_RECORD_EXIT,  PERF_RECORD_EXIT};
    SCOPED(world_free) struct world world;
    world_init(&world);
    OWNED(timeline) *eager = NULL;
    OWNED(timeline) *whole = NULL;
    assert_succeeds(timeline_create(world.binaries, &eager));
    assert_succeeds(timeline_create(world.binaries, &whole));
    uint64_t digests[2000];
    uint64_t seed = 2;
    for (uint64_t tick = 0; tick < COUNT_OF(digests); tick++) {
        uint32_t type = types[random_below(&seed, COUNT_OF(types))];
        int32_t pid = 1 + (int32_t)random_below(&seed, PIDS);
        struct record record =
            make_record(&world, type, pid, 1 + (int32_t)random_below(&seed, PIDS));
        uint64_t time = (tick + random_below(&seed, 5)) * TICK;
        assert_succeeds(timeline_add(eager, &record, time));
        assert_succeeds(timeline_add(whole, &record, time));
        assert_succeeds(timeline_advance(eager, tick * TICK));
        timeline_retire(eager, tick * TICK);
        digests[tick] = digest(eager, tick * TICK);
    }
    assert_succeeds(timeline_advance(whole, UINT64_MAX));
    for (uint64_t tick = 0; tick < COUNT_OF(digests); tick++)
        assert_int_equal(digest(whole, tick * TICK), digests[tick]);
    assert_int_not_equal(digests[100], digests[200]);
}

UNIT_TEST(the_dead_are_known_for_a_while_and_then_cost_nothing)
{
    static const uint32_t life[] = {PERF_RECORD_FORK, PERF_RECORD_COMM, PERF_RECORD_MMAP2,
                                    PERF_RECORD_EXIT};
    SCOPED(world_free) struct world world;
    world_init(&world);
    OWNED(timeline) *timeline = NULL;
    assert_succeeds(timeline_create(world.binaries, &timeline));
    size_t early_use = 0;
    uint64_t time = 0;
    for (int32_t pid = 2; pid <= 20000; pid++) {
        for (size_t i = 0; i < COUNT_OF(life); i++) {
            struct record record = make_record(&world, life[i], pid, 1);
            assert_succeeds(timeline_add(timeline, &record, time += TICK / 8));
        }
        assert_succeeds(timeline_advance(timeline, time));
        timeline_retire(timeline, time);
        if (pid == 1000)
            early_use = mallinfo2().uordblks;
    }
    assert_true(mallinfo2().uordblks <= early_use + 64 * KIB);
    static struct timeline_view view;
    timeline_view_refresh(&view, timeline);
    assert_non_null(timeline_view_thread(&view, 19999, 19999, time)->user);
    assert_null(timeline_view_thread(&view, 19980, 19980, time)->user);
    assert_string_equal(timeline_view_thread(&view, 19980, 19980, time)->comm, "/name1");
    assert_null(timeline_view_thread(&view, 2, 2, time)->comm);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_version_of_an_address_space_keeps_its_mappings),
        cmocka_unit_test(retiring_changes_no_answer),
        cmocka_unit_test(the_dead_are_known_for_a_while_and_then_cost_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
