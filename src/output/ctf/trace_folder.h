// Tells a CTF trace from any other folder, so that replacing one never deletes anything else.
#pragma once

#include "base/error.h"

#define CTF_PACKET_MAGIC UINT32_C(0xC1FC1FC1)
#define CTF_METADATA_NAME "metadata"

// An error unless the folder is empty, or holds CTF metadata, stream files and nothing more.
MUST_USE struct error *ctf_check_folder(const char *path, bool *ret_is_empty);
