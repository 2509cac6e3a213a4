// gzip, compressed on several threads.
#pragma once

#include "base/buffer.h"

// Appends one gzip member. Its bytes do not depend on `jobs`. `level` is zlib's, 1 to 9.
MUST_USE struct error *gzip_compress(struct span input, int level, unsigned jobs,
                                     struct buffer *out);
