#include "cli/commands.h"

// UNWRITTEN
const struct command buildid_list_command = {.name = "buildid-list", .summary = ""};
