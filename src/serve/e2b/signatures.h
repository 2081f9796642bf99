/* Signed URLs, with which whoever has one may read or write one file of a workspace. */
#pragma once

#include "serve/e2b/calls.h"

/* As e2b_admit_guest, for a request to /files with the parameter "signature". */
e2b_step signatures_admit;
