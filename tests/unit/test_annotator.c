// What the annotator releases and when, what a restart repeats, and which deep stacks are joined.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>

#include <cmocka.h>

#include "record/annotator.h"
#include "record/stack_joiner.h"

struct bench {
    struct header header;
    struct event *event;
    struct annotator *annotator;
    struct batch batch;
    struct round round;
    struct buffer text;
};

static int set_up(void **state)
{
    struct bench *bench = calloc(1, sizeof *bench);
    assert_non_null(bench);
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = PERF_TYPE_SOFTWARE,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
        .sample_id_all = 1,
    };
    assert_null(header_add_event(&bench->header, &attr, &bench->event));
    struct annotator_options options = {.source_count = 2, .restarts = true};
    assert_null(annotator_create(&bench->header, options, NULL, &bench->annotator));
    *state = bench;
    return 0;
}

static int tear_down(void **state)
{
    struct bench *bench = *state;
    annotator_destroy(bench->annotator);
    header_free(&bench->header);
    buffer_free(&bench->batch.records);
    buffer_free(&bench->text);
    round_free(&bench->round);
    free(bench);
    return 0;
}

static void add_sample(struct bench *bench, uint64_t time)
{
    struct sample sample = {.pid = 1, .tid = 1, .time = time};
    assert_true(sample_encode(&bench->batch.records, bench->event, &sample));
}

static void add_comm(struct bench *bench, uint64_t time, struct comm_record comm)
{
    comm_encode(&bench->batch.records, &comm, bench->event, &(struct record_origin){.time = time});
}

static void add_mmap(struct bench *bench, uint64_t time, int32_t pid, uint64_t start,
                     const char *path)
{
    struct mmap_record mmap = {
        pid,         pid, start, 0x1000, .protection = PROT_EXEC, .mode = PERF_RECORD_MISC_USER,
        .path = path};
    mmap_encode(&bench->batch.records, &mmap, bench->event, &(struct record_origin){.time = time});
}

static void add_task(struct bench *bench, uint64_t time, uint32_t type, struct task_record task)
{
    task_encode(&bench->batch.records, type, 0, &task, bench->event,
                &(struct record_origin){.time = time});
}

static void visit(struct bench *bench, unsigned source, uint64_t began, uint64_t ended)
{
    bench->batch = (struct batch){bench->batch.records, source, began, ended};
    assert_null(annotator_take(bench->annotator, &bench->batch));
    assert_int_equal(bench->batch.records.size, 0);
}

static void describe_records(struct bench *bench, const struct buffer *records)
{
    struct cursor cursor = cursor_over(buffer_span(records), false);
    while (cursor_left(&cursor)) {
        struct record record;
        assert_null(
            record_parse(&bench->header, (struct span){cursor.at, cursor_left(&cursor)}, &record));
        cursor_skip(&cursor, record.bytes.size);
        if (record.type == PERF_RECORD_SAMPLE)
            buffer_printf(&bench->text, "%d ", (int)record.time);
        else if (record.type == PERF_RECORD_COMM)
            buffer_printf(&bench->text, "%d=%s ", comm_decode(&record).tid,
                          comm_decode(&record).name);
        else if (record.type == PERF_RECORD_MMAP2)
            buffer_printf(&bench->text, "%d:%s ", mmap_decode(&record).pid,
                          mmap_decode(&record).path);
    }
}

static const char *output_of(struct bench *bench,
                             struct error *(*step)(struct annotator *, struct round *))
{
    round_clear(&bench->round);
    assert_null(step(bench->annotator, &bench->round));
    bench->text.size = 0;
    describe_records(bench, &bench->round.metadata);
    describe_records(bench, &bench->round.samples);
    return buffer_string(&bench->text);
}

static void test_a_sample_waits_for_every_source(void **state)
{
    struct bench *bench = *state;
    visit(bench, 1, 90, 91);
    add_sample(bench, 20);
    visit(bench, 0, 100, 110);
    visit(bench, 0, 120, 121);
    assert_string_equal(output_of(bench, annotator_release), "");
    visit(bench, 1, 105, 125); // It began too early to prove anything.
    assert_string_equal(output_of(bench, annotator_release), "");

    add_mmap(bench, 10, 1, 0x1000, "/early");
    add_sample(bench, 30);
    add_sample(bench, 15);
    visit(bench, 1, 130, 131);
    assert_string_equal(output_of(bench, annotator_release), "1:/early 20 15 ");
    assert_int_not_equal(annotator_totals(bench->annotator).held_bytes, 0);
    assert_string_equal(output_of(bench, annotator_release_all), "30 ");
    assert_int_equal(annotator_totals(bench->annotator).held_bytes, 0);
    assert_int_equal(annotator_totals(bench->annotator).samples, 3);
}

static void test_a_restart_repeats_only_what_is_alive(void **state)
{
    struct bench *bench = *state;
    add_task(bench, 6, PERF_RECORD_EXIT, (struct task_record){1, 1, 1, 1}); // Out of order.
    add_comm(bench, 1, (struct comm_record){1, 1, true, "parent"});
    add_mmap(bench, 2, 1, 0x1000, "/replaced");
    add_mmap(bench, 3, 1, 0x2000, "/inherited");
    add_task(bench, 4, PERF_RECORD_FORK, (struct task_record){2, 1, 2, 1});
    add_mmap(bench, 5, 2, 0x1000, "/own");
    visit(bench, 0, 1, 2);
    output_of(bench, annotator_release_all);
    assert_string_equal(output_of(bench, annotator_restart), "2=parent 2:/inherited 2:/own ");

    add_comm(bench, 7, (struct comm_record){2, 2, true, "child"});
    add_mmap(bench, 8, 2, 0x3000, "/fresh");
    add_task(bench, 9, PERF_RECORD_FORK, (struct task_record){2, 2, 3, 2});
    add_task(bench, 10, PERF_RECORD_EXIT, (struct task_record){2, 1, 2, 1});
    visit(bench, 0, 3, 4);
    output_of(bench, annotator_release_all);
    assert_string_equal(output_of(bench, annotator_restart), "3=child 2:/fresh ");
}

#define FRAME_SIZE 512
#define COPIED_FRAMES 16
#define DEEP (COPIED_FRAMES + 2)
#define STACK_TOP 0x100000

struct descent {
    size_t depth;
    uint64_t caller; // The address in the outermost frame.
    uint8_t filling;
    uint64_t time;
};

// Returns the outermost address of the chain if that is complete, or 0.
static uint64_t sample_at(struct stack_joiner *joiner, struct descent descent)
{
    uint8_t copy[COPIED_FRAMES * FRAME_SIZE];
    memset(copy, descent.filling, sizeof copy);
    struct event event = {.attr.sample_stack_user = sizeof copy};
    struct sample sample = {&event, .time = descent.time, .user_stack = {copy, sizeof copy}};

    uint64_t chain[2 * DEEP] = {PERF_CONTEXT_USER};
    uint64_t stack_pointers[2 * DEEP] = {0};
    struct unwound_stack stack = {chain, stack_pointers, 1, COUNT_OF(chain)};
    for (size_t level = descent.depth; level && stack.count <= COPIED_FRAMES; level--) {
        stack_pointers[stack.count] = STACK_TOP - level * FRAME_SIZE;
        chain[stack.count++] = level == 1 ? descent.caller : 0x5000;
    }
    chain[stack.count++] = descent.depth > COPIED_FRAMES ? CHAIN_END_CUT : CHAIN_END_COMPLETE;
    assert_null(stack_joiner_take(joiner, &sample, &stack));
    if (chain[stack.count - 1] != CHAIN_END_COMPLETE)
        return 0;
    assert_int_equal(stack.count, descent.depth + 2);
    return chain[stack.count - 2];
}

static void dwell(struct stack_joiner *joiner, uint64_t caller, int samples)
{
    while (samples--)
        assert_int_equal(sample_at(joiner, (struct descent){12, caller}), caller);
}

static void test_a_join_needs_all_its_evidence(void **state)
{
    (void)state;
    SCOPED(stack_joiner_clear) struct stack_joiner joiner = {0};
    const struct descent deep = {DEEP};
    dwell(&joiner, 0xa, 3);
    assert_int_equal(sample_at(&joiner, deep), 0xa);
    assert_int_equal(sample_at(&joiner, (struct descent){DEEP + 14}), 0); // Too little overlap.

    dwell(&joiner, 0xa, 3);
    dwell(&joiner, 0xb, 2); // Another caller, seen too briefly.
    assert_int_equal(sample_at(&joiner, deep), 0);
    dwell(&joiner, 0xb, 3);
    assert_int_equal(sample_at(&joiner, deep), 0xb);

    assert_int_equal(sample_at(&joiner, (struct descent){DEEP, .filling = 1}), 0);
    assert_int_equal(sample_at(&joiner, deep), 0); // One miss ends the succession.

    dwell(&joiner, 0xa, 3);
    assert_int_equal(sample_at(&joiner, (struct descent){2, 0xb}), 0xb);
    assert_int_equal(sample_at(&joiner, deep), 0);

    dwell(&joiner, 0xa, 3);
    assert_int_equal(sample_at(&joiner, (struct descent){DEEP, .time = 2 * NANOSECONDS_PER_SECOND}),
                     0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_a_sample_waits_for_every_source, set_up, tear_down),
        cmocka_unit_test_setup_teardown(test_a_restart_repeats_only_what_is_alive, set_up,
                                        tear_down),
        cmocka_unit_test(test_a_join_needs_all_its_evidence),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
