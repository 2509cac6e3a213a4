// The pool and the ordered pipeline, under seeded random loads.
#include <sched.h>
#include <stdatomic.h>

#include "base/pipeline.h"
#include "checks.h"

#define SLOTS 32
#define NEVER UINT64_MAX

static const unsigned job_counts[] = {1, 2, 3, 8};

struct summing {
    struct parallel_work work;
    struct pool *pool;
    size_t first_to_fail;
    bool is_nested;
    atomic_size_t sum;
    atomic_bool is_busy[MAX_JOBS];
};

static struct error *add_piece(struct parallel_work *self, unsigned worker, size_t piece)
{
    struct summing *summing = CONTAINER_OF(self, struct summing, work);
    if (worker >= pool_jobs(summing->pool) || atomic_exchange(&summing->is_busy[worker], true))
        return error_new("worker %u is out of range or in use", worker);
    struct summing inner = {{add_piece}, summing->pool, SIZE_MAX};
    if (summing->is_nested)
        TRY(parallel_for(summing->pool, 10, &inner.work));
    summing->sum += piece + inner.sum;
    summing->is_busy[worker] = false;
    return piece >= summing->first_to_fail ? error_new("piece %zu", piece) : NULL;
}

UNIT_TEST(a_loop_does_each_piece_once_and_gives_the_first_error)
{
    for (size_t i = 0; i < COUNT_OF(job_counts); i++) {
        OWNED(pool) *pool = NULL;
        assert_succeeds(pool_create(job_counts[i], &pool));
        struct summing whole = {{add_piece}, pool, SIZE_MAX, .is_nested = true};
        assert_succeeds(parallel_for(pool, 1000, &whole.work));
        assert_int_equal(whole.sum, 999 * 1000 / 2 + 1000 * 45);
        struct summing failing = {{add_piece}, pool, 500};
        OWNED(error) *error = parallel_for(pool, 1000, &failing.work);
        assert_string_equal(error->message, "piece 500");
    }
}

struct cpu_check {
    struct pool_task task;
    cpu_set_t allowed;
    atomic_bool is_done;
};

static bool note_allowed_cpus(struct pool_task *task, unsigned worker)
{
    (void)worker;
    struct cpu_check *check = CONTAINER_OF(task, struct cpu_check, task);
    sched_getaffinity(0, sizeof check->allowed, &check->allowed);
    check->is_done = true;
    return false;
}

UNIT_TEST(a_new_thread_may_use_the_cpus_of_its_maker)
{
    cpu_set_t all;
    assert_int_equal(sched_getaffinity(0, sizeof all, &all), 0);
    cpu_set_t one = {0};
    CPU_SET((size_t)sched_getcpu(), &one);
    const cpu_set_t *const sets[] = {&one, &all};
    for (size_t i = 0; i < COUNT_OF(sets); i++) {
        assert_int_equal(sched_setaffinity(0, sizeof all, sets[i]), 0);
        OWNED(pool) *pool = NULL;
        assert_succeeds(pool_create(2, &pool));
        struct cpu_check check = {{note_allowed_cpus}};
        assert_true(pool_ask(pool, &check.task));
        while (!check.is_done)
            sched_yield();
        pool_withdraw(pool, &check.task);
        assert_true(CPU_EQUAL(&check.allowed, sets[i]));
    }
}

// Each item makes a run of consecutive words, so the whole output must count up from 0.
struct counting {
    struct pipeline_steps steps;
    struct run {
        uint64_t number, first, count;
    } runs[SLOTS];
    uint64_t failing_run, failing_word;
    uint64_t emitted, retired;
    bool is_retired_out_of_order;
    atomic_uint_fast64_t unemitted, most_unemitted; // In bytes.
    atomic_uint highest_worker;
};

static struct error *count(struct pipeline_steps *self, unsigned worker, struct pipeline_item *item)
{
    struct counting *counting = CONTAINER_OF(self, struct counting, steps);
    const struct run *run = &counting->runs[item->slot];
    if (worker > counting->highest_worker)
        counting->highest_worker = worker;
    if (run->number == counting->failing_run)
        return error_new("run failed");
    for (uint64_t word = 0; word < run->count;) {
        size_t before = item->out.size;
        for (uint64_t end = MINIMUM(run->count, word + 1024); word < end; word++)
            buffer_u64(&item->out, run->first + word);
        counting->unemitted += item->out.size - before;
        pipeline_may_emit(item);
    }
    if (run->number % 3 == 0)
        sched_yield();
    return NULL;
}

static struct error *check_count(struct pipeline_steps *self, const struct pipeline_item *item)
{
    struct counting *counting = CONTAINER_OF(self, struct counting, steps);
    sched_yield(); // A slow reader.
    counting->most_unemitted = MAXIMUM(counting->most_unemitted, counting->unemitted);
    for (size_t i = 0; i < item->out.size / sizeof(uint64_t); i++) {
        if (counting->emitted == counting->failing_word)
            return error_new("emit failed");
        if (span_u64(buffer_span(&item->out), i) != counting->emitted++)
            return error_new("out of order");
    }
    counting->unemitted -= item->out.size;
    return NULL;
}

static void retire(struct pipeline_steps *self, size_t slot)
{
    struct counting *counting = CONTAINER_OF(self, struct counting, steps);
    counting->is_retired_out_of_order |= counting->runs[slot].number != counting->retired++;
}

struct load {
    unsigned jobs, width;
    uint64_t seed, items, most_words;
    size_t slots, most_bytes, item_size;
};

static struct error *count_through(struct counting *counting, struct load load)
{
    counting->steps = (struct pipeline_steps){count, check_count, retire};
    OWNED(pool) *pool = NULL;
    OWNED(pipeline) *pipeline = NULL;
    TRY(pool_create(load.jobs, &pool));
    TRY(pipeline_create(pool, &counting->steps, load.slots, load.most_bytes, &pipeline));
    if (load.width)
        pipeline_set_width(pipeline, load.width);
    uint64_t words = 0;
    for (uint64_t number = 0; number < load.items; number++) {
        size_t slot = 0;
        TRY(pipeline_reserve(pipeline, &slot));
        assert_true(number - counting->retired < load.slots);
        assert_true((number - counting->retired) * load.item_size <= load.most_bytes);
        counting->runs[slot] =
            (struct run){number, words, random_below(&load.seed, load.most_words)};
        words += counting->runs[slot].count;
        pipeline_submit(pipeline, load.item_size);
        if (!random_below(&load.seed, 50)) {
            TRY(pipeline_drain(pipeline));
            assert_int_equal(counting->emitted, words);
        }
    }
    TRY(pipeline_drain(pipeline));
    assert_int_equal(counting->emitted, words);
    assert_int_equal(counting->retired, load.items);
    assert_false(counting->is_retired_out_of_order);
    assert_true(!load.width || counting->highest_worker < load.width);
    return NULL;
}

static struct load random_load(uint64_t seed)
{
    struct load load = {.seed = seed * 1000, .items = 200, .most_words = 300};
    load.jobs = job_counts[random_below(&load.seed, COUNT_OF(job_counts))];
    load.slots = 1 + random_below(&load.seed, SLOTS);
    load.most_bytes = random_below(&load.seed, 20000);
    load.item_size = random_below(&load.seed, 2000);
    return load;
}

UNIT_TEST(output_is_whole_and_in_order_under_any_bounds)
{
    for (uint64_t seed = 1; seed <= 30; seed++) {
        struct counting counting = {.failing_run = NEVER, .failing_word = NEVER};
        assert_succeeds(count_through(&counting, random_load(seed)));
    }
}

UNIT_TEST(an_error_in_any_step_ends_the_output_there)
{
    for (uint64_t seed = 1; seed <= 20; seed++) {
        struct counting running = {.failing_run = seed * 9, .failing_word = NEVER};
        OWNED(error) *first = count_through(&running, random_load(seed));
        assert_string_equal(first->message, "run failed");
        assert_true(running.retired <= running.failing_run);

        struct counting emitting = {.failing_run = NEVER, .failing_word = seed * 900};
        OWNED(error) *second = count_through(&emitting, random_load(seed));
        assert_string_equal(second->message, "emit failed");
        assert_int_equal(emitting.emitted, emitting.failing_word);
    }
}

UNIT_TEST(large_outputs_are_not_held_whole)
{
    const unsigned jobs = 4;
    struct counting counting = {.failing_run = NEVER, .failing_word = NEVER};
    assert_succeeds(count_through(&counting, (struct load){jobs, .items = 12, .slots = SLOTS,
                                                           .most_words = 2 * PIPELINE_PART_SIZE,
                                                           .most_bytes = MIB}));
    assert_true(counting.emitted * sizeof(uint64_t) > 40 * PIPELINE_PART_SIZE);
    assert_true(counting.most_unemitted < MIB + (jobs + 1) * (PIPELINE_PART_SIZE + 8 * KIB));
}

UNIT_TEST(a_narrow_pipeline_leaves_the_pool_alone)
{
    struct counting counting = {.failing_run = NEVER, .failing_word = NEVER};
    struct load load = random_load(1);
    load.jobs = 8;
    load.width = 1;
    assert_succeeds(count_through(&counting, load));
    assert_int_equal(counting.highest_worker, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loop_does_each_piece_once_and_gives_the_first_error),
        cmocka_unit_test(a_new_thread_may_use_the_cpus_of_its_maker),
        cmocka_unit_test(output_is_whole_and_in_order_under_any_bounds),
        cmocka_unit_test(an_error_in_any_step_ends_the_output_there),
        cmocka_unit_test(large_outputs_are_not_held_whole),
        cmocka_unit_test(a_narrow_pipeline_leaves_the_pool_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
