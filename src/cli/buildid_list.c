#include "cli/commands.h"
#include "cli/input.h"
#include "cli/terminal.h"
#include "output/build_id_text.h"

enum {
    OPTION_WITH_HITS = 1,
};

static const struct option_spec options[] = {
    {OPTION_WITH_HITS, 'H', "with-hits", VALUE_NONE, NULL, "list only binaries that have samples"},
    {0},
};

static struct error *run(struct arguments *arguments, int *status)
{
    SCOPED(inputs_free) struct inputs inputs = {0};
    bool only_sampled = false;
    for (;;) {
        struct parsed_option option;
        TRY(arguments_next(arguments, &option));
        if (!option.id)
            break;
        if (option.id == OPTION_WITH_HITS)
            only_sampled = true;
        else
            TRY(inputs_take_option(&inputs, &option));
    }
    TRY(arguments_refuse_operands(arguments));
    TRY(inputs_open(&inputs, 1));

    SCOPED(buffer_free) struct buffer text = {0};
    TRY(build_ids_text(inputs.recordings.items[0], only_sampled, &text));
    TRY(destination_flush(&STANDARD_OUTPUT, &text));
    *status = inputs_conclude(&inputs);
    return NULL;
}

const struct command buildid_list_command = {
    .name = "buildid-list",
    .summary = "List the binaries of a recording, with their build ids",
    .usage = "[-i INPUT] [OPTIONS]",
    .description = "Prints the build id and the path of each binary that a recording's header "
                   "lists. Where it has no such list, as in a pipe, the binaries are those that "
                   "its samples fall in, and the build id is blank if it was not recorded.",
    .option_tables = (const struct option_spec *const[]){options, input_path_options, NULL},
    .unsupported = "-k --kernel -m --kernel-maps -v --verbose",
    .examples = (const struct example[]){{"perfmill buildid-list", "List those of perf.data"},
                                         {"perfmill buildid-list -H -i old.data",
                                          "List only the binaries that were sampled"},
                                         {0}},
    .run = run,
};
