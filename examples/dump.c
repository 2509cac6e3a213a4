// Prints what a recording says about itself, then its samples with their stacks, or its records.
//
//     cc dump.c $(pkg-config --cflags --libs perfmill) -o dump
//     ./dump perf.data [--records]
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <perfmill/perfmill.h>

static void check(struct perfmill_error *error)
{
    if (!error)
        return;
    fprintf(stderr, "dump: %s\n", perfmill_error_message(error));
    perfmill_error_free(error);
    exit(1);
}

static void warn(void *context, const char *text)
{
    fprintf(context, "dump: %s\n", text);
}

static void print_header(const struct perfmill_header *header)
{
    printf("# host %s, Linux %s on %s\n# command", header->host, header->os_release, header->arch);
    for (const char *const *word = header->command_line; *word; word++)
        printf(" %s", *word);
    putchar('\n');
    for (size_t i = 0; i < header->event_count; i++)
        printf("# event %s\n", header->events[i]->name);
}

static void print_samples(struct perfmill_reader *reader)
{
    const struct perfmill_sample *sample;
    while (check(perfmill_next_sample(reader, &sample)), sample) {
        printf("%" PRIu64 " %s %d/%d: %" PRIu64 " %s\n", sample->time, sample->comm, sample->pid,
               sample->tid, sample->period, sample->event->name);
        for (const struct perfmill_frame *frame = sample->stack; frame; frame = frame->caller) {
            printf("\t%s (%s)", frame->function ? frame->function : "?",
                   frame->binary ? frame->binary : "?");
            if (frame->file)
                printf(" %s:%u", frame->file, frame->line);
            puts(frame->is_inlined ? " inlined" : "");
        }
    }
}

static void print_records(struct perfmill_reader *reader)
{
    const struct perfmill_record *record;
    while (check(perfmill_next_record(reader, &record)), record)
        printf("%" PRIu64 " type %u, %u bytes\n", record->time, record->type, record->size);
}

int main(int argc, char **argv)
{
    struct perfmill_open_options options = {
        .size = sizeof options, .flags = PERFMILL_LINES, .notice = warn, .context = stderr};
    struct perfmill_reader *reader;
    check(perfmill_open(argc > 1 ? argv[1] : "perf.data", &options, &reader));

    print_header(perfmill_get_header(reader));
    if (argc > 2 && strcmp(argv[2], "--records") == 0)
        print_records(reader);
    else
        print_samples(reader);

    const char *damage = perfmill_get_damage(reader);
    if (damage)
        warn(stderr, damage);
    int status = damage ? 3 : 0;
    perfmill_close(reader);
    return status;
}
