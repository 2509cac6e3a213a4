#include "cli/commands.h"

// UNWRITTEN
const struct command check_command = {.name = "check", .summary = ""};
