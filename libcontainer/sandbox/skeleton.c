#include "sandbox/skeleton.h"

#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/number.h"
#include "proxy/environment.h"

static uint64_t fingerprint(struct arena *arena, const struct nodes *nodes)
{
	struct text all = {.arena = arena};

	FOR_EACH(node, nodes)
		text_printf(&all, "%s %o %u %s\n", node->path, node->mode, node->owner,
			    node->content ? node->content : "");
	return text_hash(all.data, all.length);
}

/* A call that was killed may have made it already. */
static int make_node(int dir, const struct node *node, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct text copy = {.arena = &arena};
	mode_t permissions = node->mode & 07777;
	int made;

	if (node->source && file_read(AT_FDCWD, node->source, MIB, &copy, err) < 0)
		return -1;
	if (node->source)
		return file_replace(dir, node->path, copy.data, copy.length, permissions, err);
	if (node->data)
		return file_replace(dir, node->path, node->data, node->size, permissions, err);
	if (S_ISREG(node->mode))
		return file_replace(dir, node->path, node->content, strlen(node->content),
				    permissions, err);
	made = S_ISDIR(node->mode) ? mkdirat(dir, node->path, permissions)
				   : symlinkat(node->content, dir, node->path);
	return made < 0 && errno != EEXIST ? fail_errno(err, "make %s", node->path) : 0;
}

static int build(const struct host *host, const char *path, const char *mark,
		 const struct nodes *nodes, struct error *err)
{
	AUTO_CLOSE int dir = directory_open_or_make(path, 0700, err);

	if (dir < 0)
		return -1;
	if (TEMP_FAILURE_RETRY(flock(dir, LOCK_EX)) < 0)
		return fail_errno(err, "lock");
	if (access(mark, F_OK) == 0)
		return 0;
	if (fchmod(dir, 0755) < 0)
		return fail_errno(err, "chmod");
	FOR_EACH(node, nodes) {
		if (make_node(dir, node, err) < 0)
			return -1;
		if (node->owner && host->privileged &&
		    fchownat(dir, node->path, node->owner, node->owner, AT_SYMLINK_NOFOLLOW) < 0)
			return fail_errno(err, "chown %s", node->path);
	}
	return file_create(AT_FDCWD, mark, "", 0, 0600, err);
}

const char *skeleton_provide(struct arena *arena, const struct host *host,
			     const struct nodes *nodes, struct error *err)
{
	const char *shared = host_shared_directory(host);
	const char *path;
	const char *mark;
	mode_t callers_mask;
	int built;

	if (!shared) {
		error_set(err, EINVAL,
			  "XDG_RUNTIME_DIR must name a directory for the default root");
		return NULL;
	}
	path = arena_printf(arena, "%s/roots/%016" PRIx64, shared, fingerprint(arena, nodes));
	mark = arena_printf(arena, "%s.whole", path);
	if (access(mark, F_OK) == 0)
		return path;
	callers_mask = umask(0);
	built = build(host, path, mark, nodes, err);
	umask(callers_mask);
	if (built < 0)
		error_prefix(err, "the default root %s", path);
	return built < 0 ? NULL : path;
}

void skeleton_add_names(struct arena *arena, struct nodes *nodes)
{
	static const struct node names[] = {
		{"etc/hostname", S_IFREG | 0644, "sandbox\n"},
		{"etc/hosts", S_IFREG | 0644, "127.0.0.1 localhost sandbox\n::1 localhost\n"},
		{"etc/resolv.conf", S_IFREG | 0644, ""},
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		*list_add(arena, nodes) = names[i];
}

const char *skeleton_of_fittings(struct arena *arena, const struct host *host, struct error *err)
{
	struct nodes nodes = {0};

	*list_add(arena, &nodes) = (struct node){"etc", S_IFDIR | 0755};
	skeleton_add_names(arena, &nodes);
	*list_add(arena, &nodes) = (struct node){"etc/sudoers.d", S_IFDIR | 0755};
	*list_add(arena, &nodes) = (struct node){"etc/sudoers.d/redoubt-proxy", S_IFREG | 0440,
						 "Defaults env_keep += \"" PROXY_VARIABLES "\"\n"};
	return skeleton_provide(arena, host, &nodes, err);
}
