// Commands and their options. The same tables give parsing, --help, man pages and completion.
#pragma once

#include "base/error.h"

enum exit_status {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_PARTIAL = 3,   // A result, but from part of the input.
    EXIT_THRESHOLD = 4, // A threshold given to check or diff was passed.
};

enum option_value {
    VALUE_NONE,
    VALUE_REQUIRED,
    VALUE_ATTACHED, // Optional, and only as -z3 or --all=extended.
    VALUE_OPTIONAL, // Also the next word, unless that begins with a dash: -g folded.
};

// A table ends with an all-zero row.
struct option_spec {
    int id;           // Above 0 and unique in the command. Those from 1000 up are shared options.
    char letter;      // Or 0.
    const char *name; // Without dashes, or NULL.
    enum option_value takes;
    const char *value_name; // "FILE" and "DIR" complete as paths.
    const char *help;       // Lower case, no full stop. NULL hides a mere alternative spelling.
    const char *choices;    // Words to complete, separated by spaces, or NULL.
};

struct example {
    const char *command_line, *purpose;
};

struct arguments;

// Only `unsupported` and `option_tables` may be NULL.
struct command {
    const char *name;
    const char *summary;     // One line.
    const char *usage;       // What follows "perfmill NAME".
    const char *description; // Paragraphs, separated by "\n\n" and wrapped when shown.
    const struct option_spec *const *option_tables; // Ends with NULL.
    // perf's options that this command lacks, such as "--tui -M", to refuse them by name.
    const char *unsupported;
    const struct example *examples; // Ends with an all-zero row.
    bool options_end_at_operand;    // As for a workload's command line.
    // Sets `status` if it is not EXIT_DONE. An error is printed by the caller and gives
    // EXIT_FAILED or EXIT_USAGE; one with EPIPE ends the program quietly.
    struct error *(*run)(struct arguments *arguments, int *status);
};

// Each row of each of the command's tables in turn.
#define FOR_EACH_OPTION(spec, command)                                                             \
    for (const struct option_spec *const *table_ = (command)->option_tables; table_ && *table_;    \
         table_++)                                                                                 \
        for (const struct option_spec *spec = *table_; (spec)->id; (spec)++)

struct parsed_option {
    int id;            // 0 after the last.
    const char *value; // NULL if none was given.
    const struct option_spec *spec;
};

// --help is handled before `run` is called.
MUST_USE struct error *arguments_next(struct arguments *arguments, struct parsed_option *ret);
// The words that are not options, ending with NULL.
char **arguments_operands(const struct arguments *arguments, size_t *ret_count);
// A usage error if there are any.
MUST_USE struct error *arguments_refuse_operands(const struct arguments *arguments);
// The program's whole argv, ending with NULL.
char **arguments_command_line(const struct arguments *arguments);

// Puts the option's name before the message of `cause`. NULL stays NULL.
MUST_USE struct error *option_error(const struct parsed_option *option, struct error *cause);
// Each gives a usage error that names the option.
MUST_USE struct error *option_unsigned(const struct parsed_option *option, uint64_t lowest,
                                       uint64_t highest, uint64_t *ret);
// From 0 to 100, with or without a percent sign.
MUST_USE struct error *option_percent(const struct parsed_option *option, double *ret);
