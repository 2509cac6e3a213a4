// Each thing that a reading command can make of a recording, for tests that try them all.
#pragma once

#include <fcntl.h>
#include <stdio.h>
#include <sys/uio.h>

#include "output/diff/diff.h"
#include "output/format.h"
#include "output/report/report.h"
#include "output/sched/sched.h"
#include "output/script/dump.h"
#include "output/script/script.h"
#include "output/text/build_id.h"
#include "output/text/header.h"
#include "output/text/quality.h"
#include "output/text/stats.h"
#include "output/waits/waits.h"
#include "view/explore/breakdown.h"
#include "view/explore/outline.h"

static struct error *write_report_with(const struct conversion *job, struct report_options options)
{
    SCOPED(report_free) struct report report = {0};
    TRY(report_make(job->inputs, &options, &report));
    return report_write(&report, &(struct report_format){0}, &job->to);
}

static struct error *write_usual_report(const struct conversion *job)
{
    return write_report_with(job, (struct report_options){.graph.print_limit = 4});
}

// With this threshold, even a few samples have rare strays.
static struct error *write_main_branches(const struct conversion *job)
{
    return write_report_with(
        job, (struct report_options){.graph = {.has_threshold = true, .threshold = 10}});
}

static struct error *write_detailed_report(const struct conversion *job)
{
    return write_report_with(job, (struct report_options){.sort = "pid,tid,sym,srcline",
                                                          .children = CHOICE_NO,
                                                          .branches = CHOICE_NO,
                                                          .group = CHOICE_YES,
                                                          .graph.form = GRAPH_FOLDED});
}

static struct error *write_hierarchy(const struct conversion *job)
{
    return write_report_with(job, (struct report_options){.sort = "cgroup,time,sym",
                                                          .parent = "a",
                                                          .is_hierarchy = true,
                                                          .is_verbose = true,
                                                          .shows_modes = true,
                                                          .counts_threads = true,
                                                          .branches = CHOICE_NO,
                                                          .graph.form = GRAPH_NONE});
}

static struct error *write_dump(const struct conversion *job)
{
    return dump_write(job->inputs.items[0], job->to);
}

static struct error *write_memory_report(const struct conversion *job)
{
    // A recording without the fields is refused, and then there is nothing to try.
    const struct event *first = recording_header(job->inputs.items[0])->events.items[0];
    return write_report_with(
        job, (struct report_options){.memory_mode = event_samples(first, PERF_SAMPLE_DATA_SRC),
                                     .graph.form = GRAPH_NONE});
}

static struct error *write_script(const struct conversion *job)
{
    struct script_options options = {
        .shows_tasks = true, .shows_mappings = true, .shows_switches = true, .shows_losses = true};
    const struct event *first = recording_header(job->inputs.items[0])->events.items[0];
    if (event_samples(first, PERF_SAMPLE_BRANCH_STACK))
        TRY(field_choice_parse(&options.fields, "+addr,+data_src,+weight,+brstacksym"));
    return script_write(job->inputs.items[0], &options, (struct span){0}, job->to);
}

static struct error *write_stats(const struct conversion *job)
{
    SCOPED(buffer_free) struct buffer text = {0};
    header_text(recording_header(job->inputs.items[0]), true, &text);
    TRY(stats_text(job->inputs.items[0], &text));
    return destination_flush(&job->to, &text);
}

static struct error *write_build_ids(const struct conversion *job)
{
    SCOPED(buffer_free) struct buffer text = {0};
    TRY(build_ids_text(job->inputs.items[0], true, &text));
    return destination_flush(&job->to, &text);
}

static struct error *write_check(const struct conversion *job)
{
    SCOPED(profile_free) struct profile profile = {0};
    SCOPED(quality_free) struct quality quality = {0};
    SCOPED(buffer_free) struct buffer text = {0};
    TRY(profile_collect(job->inputs, &(struct profile_request){.stacks = true}, &profile));
    TRY(quality_assess(job->inputs, &profile, &quality));
    quality_json(&quality, &text);
    return destination_flush(&job->to, &text);
}

static struct error *write_diff_with_itself(const struct conversion *job)
{
    struct recording *old = job->inputs.items[0];
    OWNED(recording) *new = NULL;
    TRY(recording_open(recording_name(old), recording_options(old), NULL, &new));
    SCOPED(comparison_free) struct comparison comparison = {0};
    SCOPED(buffer_free) struct buffer text = {0};
    TRY(comparison_make((struct recording *[]){old, new},
                        (struct comparison_options){.with_inlined = true}, &comparison));
    TRY(diff_text(&comparison, &(struct diff_options){0}, &text));
    TRY(diff_json(&comparison, &(struct diff_options){0}, &text));
    return destination_flush(&job->to, &text);
}

// The first of all that the browser can open: names and weights.
static struct error *describe_outline(const struct exploration *exploration, struct buffer *text)
{
    SCOPED(outline_free) struct outline outline = {exploration};
    uint32_t root = 0;
    TRY(outline_add_all(&outline, &root));
    for (size_t i = 0; i < MINIMUM(exploration->rows.count, 4); i++)
        TRY(outline_add_row(&outline, exploration->rows.items[i / 2], i % 2, &root));
    for (uint32_t item = 0; item < MINIMUM(outline.items.count, 40); item++) {
        TRY(outline_split(&outline, item));
        if (outline.items.items[item].label != PROFILE_NONE)
            exploration_show_label(exploration, outline.items.items[item].label, text);
        buffer_printf(text, " %.0f\n", (double)outline_weight(&outline.items.items[item]));
    }
    return NULL;
}

// Each measure as a whole, and narrowed to its heaviest binary.
static struct error *write_explored(const struct conversion *job)
{
    struct report_options options = {.is_brief = true, .is_explored = true};
    SCOPED(report_free) struct report report = {0};
    SCOPED(exploration_free) struct exploration exploration = {0};
    SCOPED(breakdown_free) struct breakdown binaries = {0};
    SCOPED(buffer_free) struct buffer text = {0};
    TRY(report_make(job->inputs, &options, &report));
    TRY(exploration_of_report(&report, &exploration));
    VECTOR_FOR_EACH(measure, &exploration.measures) {
        struct viewpoint viewpoint = {measure->id};
        TRY(exploration_look(&exploration, &viewpoint));
        TRY(describe_outline(&exploration, &text));
        TRY(breakdown_make(&binaries, &exploration, key_named("dso")));
        if (binaries.parts.count)
            TRY(narrowing_to(key_named("dso"), &report.profile, binaries.parts.items->item,
                             &viewpoint.binary));
        TRY(exploration_look(&exploration, &viewpoint));
        TRY(describe_outline(&exploration, &text));
    }
    return destination_flush(&job->to, &text);
}

static struct error *write_waits(const struct conversion *job)
{
    // A recording without switches is refused, and then there is nothing to try.
    const struct event *first = recording_header(job->inputs.items[0])->events.items[0];
    if (!first->attr.context_switch)
        return write_check(job);
    SCOPED(wait_report_free) struct wait_report report = {0};
    SCOPED(buffer_free) struct buffer text = {0};
    TRY(wait_report_make(job->inputs.items[0], (struct waits_options){.limit = 2}, &report));
    TRY(waits_text(&report, (struct text_style){.width = 60}, &text));
    TRY(waits_json(&report, &text));
    return destination_flush(&job->to, &text);
}

// Any other recording is refused, and then there is nothing to try.
static bool begins_with_switches(const struct conversion *job)
{
    const struct event *first = recording_header(job->inputs.items[0])->events.items[0];
    return strcmp(first->name, "sched:sched_switch") == 0;
}

static struct error *write_tagged_report(const struct conversion *job)
{
    const char *sort = begins_with_switches(job) ? "cmdline,sched_switch.*" : "cmdline";
    return write_report_with(
        job,
        (struct report_options){.sort = sort, .branches = CHOICE_NO, .graph.form = GRAPH_NONE});
}

static struct error *write_latency(const struct conversion *job)
{
    if (!begins_with_switches(job))
        return write_stats(job);
    SCOPED(latency_free) struct latency latency = {0};
    TRY(latency_make(job->inputs.items[0], &(struct latency_options){0}, &latency));
    return latency_write(&latency, job->to);
}

static struct error *write_timehist(const struct conversion *job)
{
    struct timehist_options options = {.shows_turns = true,
                                       .shows_wakes = true,
                                       .shows_migrations = true,
                                       .sums_threads = true,
                                       .most_callers = 2};
    struct timehist_columns columns = {.cpu_marks = true, .next = true};
    return begins_with_switches(job)
               ? timehist_write(job->inputs.items[0], &options, columns, job->to)
               : write_stats(job);
}

static const struct output_format other_outputs[] = {
    {.name = "report", .write = write_usual_report},
    {.name = "main branches", .write = write_main_branches},
    {.name = "detailed report", .write = write_detailed_report},
    {.name = "memory report", .write = write_memory_report},
    {.name = "hierarchy", .write = write_hierarchy},
    {.name = "report by command line and fields", .write = write_tagged_report},
    {.name = "dump", .write = write_dump},
    {.name = "script", .write = write_script},
    {.name = "stats", .write = write_stats},
    {.name = "buildid-list", .write = write_build_ids},
    {.name = "check", .write = write_check},
    {.name = "diff", .write = write_diff_with_itself},
    {.name = "browser", .write = write_explored},
    {.name = "waits", .write = write_waits},
    {.name = "sched latency", .write = write_latency},
    {.name = "sched timehist", .write = write_timehist},
};

// Those above, and then the formats of `convert`. NULL past the last.
static const struct output_format *any_output_at(size_t index)
{
    return index < COUNT_OF(other_outputs) ? &other_outputs[index]
                                           : output_format_at(index - COUNT_OF(other_outputs));
}

// Not by write(), which test_failures makes fail.
static void append_to_file(int fd, const void *bytes, size_t size)
{
    if (writev(fd, &(struct iovec){(void *)bytes, size}, 1) != (ssize_t)size)
        abort();
}

static void move_file_into(int fd, int folder, const char *name)
{
    AUTO_CLOSE int file = openat(folder, name, O_RDONLY);
    char bytes[4096];
    for (ssize_t size; (size = read(file, bytes, sizeof bytes)) > 0;)
        append_to_file(fd, bytes, (size_t)size);
    unlinkat(folder, name, 0);
}

// A CTF trace goes into the job's file too: its metadata, a NUL, and then its streams.
static struct error *write_any_output(const struct output_format *output, struct conversion job)
{
    if (!output->is_directory)
        return output->write(&job);
    char path[] = P_tmpdir "/perfmill-trace-XXXXXX";
    if (!mkdtemp(path))
        abort();
    int fd = job.to.fd;
    AUTO_CLOSE int folder = job.to.fd = open(path, O_RDONLY | O_DIRECTORY);
    struct error *error = output->write(&job);
    move_file_into(fd, folder, "metadata");
    append_to_file(fd, "", 1);
    // After a failure, a stream with a lower number may have no file yet.
    for (unsigned i = 0; rmdir(path) < 0; i++) {
        char name[32];
        snprintf(name, sizeof name, "perf_stream_%u", i);
        move_file_into(fd, folder, name);
    }
    return error;
}
