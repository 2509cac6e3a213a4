#include "cli/commands.h"

// UNWRITTEN
const struct command script_command = {.name = "script", .summary = ""};
