/* Files that hold secrets: the tokens, and the TLS key. */
#pragma once

#include "base/text.h"

/*
 * Reads the file into `out`, unless users other than its owner and root can read or change it.
 * The group ssl-cert, which Debian has for sharing keys between servers, may read it too.
 */
int secret_read(const char *path, struct text *out, struct error *err);
