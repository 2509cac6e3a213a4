#include "cli/commands.h"

// UNWRITTEN
const struct command report_command = {.name = "report", .summary = ""};
