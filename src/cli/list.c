#include "cli/commands.h"

// UNWRITTEN
const struct command list_command = {.name = "list", .summary = ""};
