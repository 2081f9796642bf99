/*
 * Libraries that few calls need, loaded on need: each one that is linked costs every call of the
 * runtime a share of a millisecond. Load before entering a container, whose files are hostile.
 *
 *     static struct { LIBRARY_POINTER(aa_is_enabled); } apparmor;
 *     static const struct library_symbol symbols[] = {LIBRARY_SYMBOL(apparmor, aa_is_enabled),
 * {0}}; library_load("libapparmor.so.1", symbols, err);
 */
#pragma once

#include "base/error.h"

struct library_symbol {
	const char *name;
	void *pointer;	      /* the function pointer to fill */
	void (*linked)(void); /* the function itself, where the library is linked in */
};

#define LIBRARY_POINTER(function) __typeof__(function) *function

/* For a library that is always loaded from the host. */
#define LIBRARY_SYMBOL_SHARED(holder, function)                                                    \
	{                                                                                          \
#function, &(holder).function, NULL                                                \
	}

/* For a library that a static build links in. */
#ifdef LINK_LIBRARIES
#define LIBRARY_SYMBOL(holder, function)                                                           \
	{                                                                                          \
#function, &(holder).function, (void (*)(void))(function)                          \
	}
#else
#define LIBRARY_SYMBOL LIBRARY_SYMBOL_SHARED
#endif

/* Fills every pointer in the table, which ends with a NULL name. Cheap once it has succeeded. */
int library_load(const char *soname, const struct library_symbol *symbols, struct error *err);
