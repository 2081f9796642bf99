#include "confine/selinux.h"

#include <linux/magic.h>
#include <selinux/selinux.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "base/library.h"
#include "base/number.h"

static struct {
	LIBRARY_POINTER(security_check_context_raw);
} libselinux;

static const struct library_symbol symbols[] = {
	LIBRARY_SYMBOL_SHARED(libselinux, security_check_context_raw),
	{0},
};

bool selinux_enabled(void)
{
	AUTO_FREE struct arena arena = {0};
	struct text own_label = {.arena = &arena};
	struct error ignored;
	struct statfs status;

	if (statfs("/sys/fs/selinux", &status) < 0 || (uint32_t)status.f_type != SELINUX_MAGIC)
		return false;
	/* Until a policy is loaded, every process is "kernel". */
	return file_read(AT_FDCWD, "/proc/self/attr/current", 4 * KIB, &own_label, &ignored) < 0 ||
	       !text_equal(text_string(&own_label), "kernel");
}

int selinux_check_label(const char *label, struct error *err)
{
	if (!selinux_enabled())
		return fail(err, "selinux label is specified in config, but selinux is disabled or "
				 "not supported");
	if (library_load("libselinux.so.1", symbols, err) < 0)
		return -1;
	/* A caller that may not ask, such as a nested runtime, leaves the verdict to the kernel. */
	if (libselinux.security_check_context_raw(label) < 0 && errno == EINVAL)
		return fail(err, "the SELinux policy has no label \"%s\"", label);
	return 0;
}
