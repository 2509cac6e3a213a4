#include "cli/commands.h"

// UNWRITTEN
const struct command convert_command = {.name = "convert", .summary = ""};
