#include "cli/commands.h"

// UNWRITTEN
const struct command diff_command = {.name = "diff", .summary = ""};
