// libperfmill through its public header alone.
#include <errno.h>
#include <linux/perf_event.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>
#include <perfmill/perfmill.h>

// Enough for several rounds in the file and several slices on the way back.
#define SAMPLE_COUNT 60000
#define START 0x400000
#define PID 70
#define TID 71

static void succeeds(struct perfmill_error *error)
{
    if (error)
        fail_msg("%s", perfmill_error_message(error));
}

static void fails(struct perfmill_error *error, int errnum, const char *words)
{
    assert_non_null(error);
    assert_int_equal(perfmill_error_errno(error), errnum);
    if (!strstr(perfmill_error_message(error), words))
        fail_msg("no \"%s\" in: %s", words, perfmill_error_message(error));
    perfmill_error_free(error);
}

static struct perfmill_error *write_numbered_sample(struct perfmill_writer *writer, uint64_t number)
{
    uint64_t stack[] = {START + number, START + 1, START + 2};
    return perfmill_write_sample(writer, 10 + number, PID, TID, 1 + number, stack, 1 + number % 3);
}

static int write_recording(void **state)
{
    (void)state;
    struct perfmill_writer *writer = NULL;
    succeeds(perfmill_create("many.data", NULL, &writer));
    succeeds(perfmill_write_thread(writer, 0, PID, TID, "before"));
    succeeds(perfmill_write_mapping(writer, 0, PID, START, 1 << 20, 0, "/nowhere/program"));
    for (uint64_t number = 0; number < SAMPLE_COUNT; number++) {
        if (number == SAMPLE_COUNT / 2)
            succeeds(perfmill_write_thread(writer, 10 + number, PID, TID, "after"));
        succeeds(write_numbered_sample(writer, number));
    }
    succeeds(perfmill_finish(writer));
    return 0;
}

static int remove_recording(void **state)
{
    (void)state;
    return unlink("many.data");
}

static struct perfmill_reader *open_with_jobs(const char *path, uint32_t jobs)
{
    struct perfmill_open_options options = {.size = sizeof options, .jobs = jobs};
    struct perfmill_reader *reader = NULL;
    succeeds(perfmill_open(path, &options, &reader));
    return reader;
}

static void expect_numbered_sample(const struct perfmill_sample *sample, uint64_t number)
{
    assert_non_null(sample);
    assert_int_equal(sample->time, 10 + number);
    assert_int_equal(sample->period, 1 + number);
    assert_true(sample->pid == PID && sample->tid == TID && sample->cpu == -1);
    assert_string_equal(sample->comm, number < SAMPLE_COUNT / 2 ? "before" : "after");
    size_t depth = 0;
    for (const struct perfmill_frame *frame = sample->stack; frame; frame = frame->caller) {
        assert_int_equal(frame->address, START + (depth ? depth : number));
        assert_string_equal(frame->binary, "/nowhere/program");
        assert_true(!frame->function && !frame->is_kernel);
        depth++;
    }
    assert_int_equal(depth, 1 + number % 3);
}

static void samples_come_back_in_order(void **state)
{
    (void)state;
    for (uint32_t jobs = 1; jobs <= 4; jobs += 3) {
        struct perfmill_reader *reader = open_with_jobs("many.data", jobs);
        const struct perfmill_header *header = perfmill_get_header(reader);
        assert_int_equal(header->event_count, 1);
        assert_string_equal(header->events[0]->name, "cpu-clock");
        assert_int_equal(header->events[0]->attr->type, PERF_TYPE_SOFTWARE);
        const struct perfmill_sample *sample = NULL;
        for (uint64_t number = 0; number < SAMPLE_COUNT; number++) {
            succeeds(perfmill_next_sample(reader, &sample));
            expect_numbered_sample(sample, number);
            assert_ptr_equal(sample->event, header->events[0]);
        }
        for (int again = 0; again < 2; again++) {
            succeeds(perfmill_next_sample(reader, &sample));
            assert_null(sample);
        }
        assert_null(perfmill_get_damage(reader));
        perfmill_close(reader);
    }
}

static void records_come_whole(void **state)
{
    (void)state;
    struct perfmill_reader *reader = open_with_jobs("many.data", 0);
    const struct perfmill_record *record = NULL;
    uint64_t samples = 0;
    while (succeeds(perfmill_next_record(reader, &record)), record) {
        struct perf_event_header header;
        memcpy(&header, record->bytes, sizeof header);
        assert_true(header.type == record->type && header.size == record->size);
        if (record->type == PERF_RECORD_SAMPLE)
            assert_int_equal(record->time, 10 + samples++);
    }
    assert_int_equal(samples, SAMPLE_COUNT);
    perfmill_close(reader);
}

static void a_reader_gives_one_kind_and_can_be_left_early(void **state)
{
    (void)state;
    struct perfmill_reader *reader = open_with_jobs("many.data", 2);
    const struct perfmill_sample *sample = NULL;
    const struct perfmill_record *record = NULL;
    succeeds(perfmill_next_sample(reader, &sample));
    fails(perfmill_next_record(reader, &record), EINVAL, "records or samples, not both");
    succeeds(perfmill_next_sample(reader, &sample));
    expect_numbered_sample(sample, 1);
    perfmill_close(reader);
}

static void options_of_other_versions_work_unless_they_ask_for_more(void **state)
{
    (void)state;
    struct perfmill_reader *reader = NULL;
    struct {
        struct perfmill_open_options known;
        uint64_t newer;
    } options = {.known.size = sizeof options};
    succeeds(perfmill_open("many.data", &options.known, &reader));
    perfmill_close(reader);

    options.newer = 1;
    fails(perfmill_open("many.data", &options.known, &reader), EINVAL, "an option is set");
    options.known = (struct perfmill_open_options){.size = sizeof options.known, .flags = 1 << 30};
    fails(perfmill_open("many.data", &options.known, &reader), EINVAL, "unknown flags");
    options.known.size = 0;
    fails(perfmill_open("many.data", &options.known, &reader), EINVAL, "`size` is 0");
    assert_null(reader);

    options.known.size = offsetof(struct perfmill_open_options, flags);
    succeeds(perfmill_open("many.data", &options.known, &reader));
    perfmill_close(reader);
}

static void paths_are_named_in_errors(void **state)
{
    (void)state;
    struct perfmill_reader *reader = NULL;
    struct perfmill_writer *writer = NULL;
    fails(perfmill_open("missing.data", NULL, &reader), ENOENT, "missing.data");
    fails(perfmill_create("many.data", NULL, &writer), EEXIST, "many.data");
    struct stat status;
    assert_int_equal(stat("many.data", &status), 0);
    assert_true(status.st_size > SAMPLE_COUNT && (status.st_mode & 0777) == 0600);
}

static void a_refused_write_leaves_the_writer_sound(void **state)
{
    (void)state;
    static uint64_t stack[8001];
    for (size_t i = 0; i < 8001; i++)
        stack[i] = START;
    struct perfmill_writer *writer = NULL;
    succeeds(perfmill_create("refused.data", NULL, &writer));
    succeeds(perfmill_write_sample(writer, 5, PID, TID, 1, stack, 8000));
    fails(perfmill_write_sample(writer, 4, PID, TID, 1, stack, 1), EINVAL, "back from 5 to 4");
    fails(perfmill_write_sample(writer, 6, PID, TID, 1, stack, 8001), EINVAL, "not 8001");
    fails(perfmill_write_sample(writer, 6, PID, TID, 1, stack, 0), EINVAL, "not 0");
    fails(perfmill_write_sample(writer, 6, PID, TID, 1, &(uint64_t){UINT64_MAX}, 1), EINVAL,
          "not an address");
    fails(perfmill_write_thread(writer, 6, PID, TID, "sixteen letters!"), EINVAL, "15 bytes");
    succeeds(perfmill_write_sample(writer, 5, PID, TID, 2, stack, 1));
    succeeds(perfmill_finish(writer));

    struct perfmill_reader *reader = open_with_jobs("refused.data", 1);
    const struct perfmill_sample *sample = NULL;
    uint64_t periods = 0;
    while (succeeds(perfmill_next_sample(reader, &sample)), sample)
        periods = 10 * periods + sample->period;
    assert_int_equal(periods, 12);
    perfmill_close(reader);
    unlink("refused.data");
}

static void a_failed_write_leaves_a_readable_file(void **state)
{
    (void)state;
    struct stat whole = {0};
    struct rlimit before = {0};
    assert_true(stat("many.data", &whole) == 0 && getrlimit(RLIMIT_FSIZE, &before) == 0);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){whole.st_size / 2, before.rlim_max});
    struct perfmill_writer *writer = NULL;
    struct perfmill_error *error = perfmill_create("full.data", NULL, &writer);
    for (uint64_t number = 0; !error && number < SAMPLE_COUNT; number++)
        error = write_numbered_sample(writer, number);
    setrlimit(RLIMIT_FSIZE, &before);
    fails(error, EFBIG, "full.data");
    fails(write_numbered_sample(writer, SAMPLE_COUNT), 0, "an earlier write failed");
    fails(perfmill_finish(writer), 0, "an earlier write failed");

    struct perfmill_reader *reader = open_with_jobs("full.data", 2);
    const struct perfmill_sample *sample = NULL;
    uint64_t count = 0;
    while (succeeds(perfmill_next_sample(reader, &sample)), sample)
        assert_int_equal(sample->period, ++count);
    assert_in_range(count, SAMPLE_COUNT / 8, SAMPLE_COUNT - 1);
    assert_non_null(perfmill_get_damage(reader));
    perfmill_close(reader);
    unlink("full.data");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_come_back_in_order),
        cmocka_unit_test(records_come_whole),
        cmocka_unit_test(a_reader_gives_one_kind_and_can_be_left_early),
        cmocka_unit_test(options_of_other_versions_work_unless_they_ask_for_more),
        cmocka_unit_test(paths_are_named_in_errors),
        cmocka_unit_test(a_refused_write_leaves_the_writer_sound),
        cmocka_unit_test(a_failed_write_leaves_a_readable_file),
    };
    return cmocka_run_group_tests(tests, write_recording, remove_recording);
}
