#include "base/host.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/number.h"

/* The kernel gives the initial user namespace this inode, and no other namespace. */
#define INITIAL_USER_NAMESPACE_INODE 0xEFFFFFFDU

int host_probe(struct arena *arena, struct host *host, struct error *err)
{
	struct stat status;

	if (stat("/proc/self/ns/user", &status) < 0)
		return fail_errno(err, "stat /proc/self/ns/user");
	*host = (struct host){
		.arena = arena,
		.uid = geteuid(),
		.gid = getegid(),
		.initial_user_namespace = status.st_ino == INITIAL_USER_NAMESPACE_INODE,
	};
	if (host->uid == (uid_t)-1 || host->gid == (gid_t)-1)
		return fail(err, "the caller's ids are unknown");
	host->privileged = host->uid == 0 && host->initial_user_namespace;
	return 0;
}

const struct mount_table *host_mounts(struct host *host, struct error *err)
{
	struct text text = {.arena = host->arena};

	if (host->mounts.count)
		return &host->mounts;
	text_reserve(&text, 4 * KIB);
	if (file_read(AT_FDCWD, "/proc/self/mountinfo", 256 * MIB, &text, err) < 0 ||
	    mount_table_parse(host->arena, text.data, &host->mounts, err) < 0)
		return NULL;
	return &host->mounts;
}

const char *host_shared_directory(const struct host *host)
{
	const char *runtime_directory = getenv("XDG_RUNTIME_DIR");

	if (host->privileged)
		return "/run/redoubt.d";
	if (!runtime_directory || runtime_directory[0] != '/')
		return NULL;
	return arena_printf(host->arena, "%s/redoubt.d", runtime_directory);
}

const char *host_lasting_directory(const struct host *host, struct error *err)
{
	const char *data = getenv("XDG_DATA_HOME");
	const char *home = getenv("HOME");

	if (host->privileged)
		return "/var/lib/redoubt";
	if (data && data[0] == '/')
		return arena_printf(host->arena, "%s/redoubt", data);
	if (home && home[0] == '/')
		return arena_printf(host->arena, "%s/.local/share/redoubt", home);
	error_set(err, EINVAL, "files are kept below $XDG_DATA_HOME or $HOME, and neither is set");
	return NULL;
}

bool host_pretends_to_lack(const char *feature)
{
	AUTO_FREE struct arena arena = {0};
	const char *list = getenv("REDOUBT_WITHOUT");
	struct strings features;

	if (!list)
		return false;
	features = text_split(&arena, list, ",");
	return strings_contain(&features, feature);
}
