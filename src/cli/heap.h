// Sets the C library's allocator up for a command that runs briefly and fills many tables.
#pragma once

// Call it once, before any thread starts.
void heap_prepare(unsigned jobs);
