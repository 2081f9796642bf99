#include "base/library.h"

#include <dlfcn.h>
#include <string.h>

#ifdef LINK_LIBRARIES
/* A static C library can load only what was built against its own version, and else may crash. */
static int open_library(const char *soname, void **handle __attribute__((unused)),
			struct error *err)
{
	return fail_code(err, ELIBACC, "load %s: this build is static; use one that is not",
			 soname);
}
#else
static int open_library(const char *soname, void **handle, struct error *err)
{
	*handle = dlopen(soname, RTLD_NOW | RTLD_LOCAL);
	return *handle ? 0 : fail_code(err, ELIBACC, "load %s: %s", soname, dlerror());
}
#endif

int library_load(const char *soname, const struct library_symbol *symbols, struct error *err)
{
	void *handle = NULL;

	for (; symbols->name; symbols++) {
		void *function;

		memcpy(&function, symbols->pointer, sizeof(function));
		if (function)
			continue;
		if (symbols->linked) {
			memcpy(symbols->pointer, &symbols->linked, sizeof(symbols->linked));
			continue;
		}
		if (!handle && open_library(soname, &handle, err) < 0)
			return -1;
		function = dlsym(handle, symbols->name);
		if (!function)
			return fail_code(err, ELIBACC, "load %s: %s", soname, dlerror());
		memcpy(symbols->pointer, &function, sizeof(function));
	}
	return 0;
}
