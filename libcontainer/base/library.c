#include "base/library.h"

#include <dlfcn.h>
#include <string.h>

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
		if (!handle)
			handle = dlopen(soname, RTLD_NOW | RTLD_LOCAL);
		function = handle ? dlsym(handle, symbols->name) : NULL;
		if (!function)
			return fail_code(err, ELIBACC, "load %s: %s", soname, dlerror());
		memcpy(symbols->pointer, &function, sizeof(function));
	}
	return 0;
}
