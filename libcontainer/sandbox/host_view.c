#include "sandbox/host_view.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/number.h"
#include "base/path.h"
#include "sandbox/skeleton.h"

/* Where programs that were installed by hand keep their settings, passwords included. */
#define HIDDEN_DIRECTORY "/usr/local/etc"

static const struct node directories[] = {
	{"dev", S_IFDIR | 0755},  {"etc", S_IFDIR | 0755}, {"proc", S_IFDIR | 0555},
	{"tmp", S_IFDIR | 01777}, {"var", S_IFDIR | 0755}, {"var/tmp", S_IFLNK, "../tmp"},
	{"work", S_IFDIR | 0755},
};

static const struct node own_etc[] = {
	{"etc/nsswitch.conf", S_IFREG | 0644,
	 "passwd: files\ngroup: files\nhosts: files\nprotocols: files\nservices: files\n"},
	{"etc/localtime", S_IFLNK, "/usr/share/zoneinfo/UTC"},
	{"etc/mtab", S_IFLNK, "../proc/self/mounts"},
	{"etc/os-release", S_IFLNK, "../usr/lib/os-release"},
};

#define GROUPS "root:x:0:\nnogroup:x:65534:\n"
#define USERS(home) "root:x:0:0::" home ":/bin/sh\nnobody:x:65534:65534::/tmp:/bin/sh\n"

static const struct node accounts_of_job[] = {
	{"etc/group", S_IFREG | 0644, GROUPS},
	{"etc/passwd", S_IFREG | 0644, USERS("/tmp")},
	{0},
};

/* Agents' tools expect an ordinary user as well. */
static const struct node accounts_of_workspace[] = {
	{"etc/group", S_IFREG | 0644, GROUPS "user:x:1000:\n"},
	{"etc/passwd", S_IFREG | 0644, USERS("/root") "user:x:1000:1000::/home/user:/bin/bash\n"},
	{"home", S_IFDIR | 0755},
	{"home/user", S_IFDIR | 0755, .owner = 1000},
	{"root", S_IFDIR | 0700},
	{0},
};

/* Each is a link into /usr, or on older systems a directory, or missing. */
static const char *const program_directories[] = {"/usr",   "/bin",   "/sbin",	"/lib",
						  "/lib32", "/lib64", "/libx32"};

/*
 * What programs in /usr cannot do without, such as `cc`, which is a link through the first. None
 * is a place for secrets. Only a name's first part may be a pattern.
 */
static const char *const host_etc[] = {
	"alternatives",
	"ld.so.cache",
	"ld.so.conf*",
	/* the C library's and other common tables */
	"debian_version",
	"locale.alias",
	"magic",
	"mime.types",
	"protocols",
	"rpc",
	"services",
	"shells",
	/* TLS, without any key */
	"crypto-policies",
	"pki/ca-trust/extracted",
	"pki/java",
	"pki/tls/openssl.cnf",
	"ssl/certs/ca-certificates.crt",
	"ssl/certs/java",
	"ssl/openssl.cnf",
	/* languages and tools */
	"ImageMagick*",
	"R",
	"fonts",
	"fpc*.cfg",
	"gnucobol",
	"groff",
	"java*",
	"matplotlibrc",
	"maven/logging",
	"maven/m2.conf",
	"mono",
	"texmf",
};

/* A copy costs a job nothing, but each new version costs a skeleton. */
static bool is_worth_copying(const char *path, const struct stat *status)
{
	struct rlimit file_size;

	return getrlimit(RLIMIT_FSIZE, &file_size) == 0 &&
	       (uint64_t)status->st_size <= MIN(file_size.rlim_cur, MIB) &&
	       !text_equal(path, "/etc/ld.so.cache");
}

/* Gives the host's file a place in the skeleton, if any user may read it. A link stays a link. */
static int mirror(struct arena *arena, const char *path, int stat_flags, struct nodes *nodes,
		  struct strings *binds, struct error *err)
{
	struct node node = {.path = path + 1, .mode = S_IFREG | 0644, .content = ""};
	struct stat status;

	if (fstatat(AT_FDCWD, path, &status, stat_flags) < 0)
		return errno == ENOENT ? 0 : fail_errno(err, "stat %s", path);
	if (S_ISLNK(status.st_mode)) {
		node.mode = S_IFLNK;
		node.content = link_read(arena, AT_FDCWD, path);
		if (!node.content)
			return fail_errno(err, "read the link %s", path);
	} else if (S_ISDIR(status.st_mode)) {
		node.mode = S_IFDIR | 0755;
		strings_add(arena, binds, path);
	} else if (!S_ISREG(status.st_mode) || !(status.st_mode & S_IROTH)) {
		return 0;
	} else if (is_worth_copying(path, &status)) {
		node.source = path;
		node.content =
			arena_printf(arena, "%ju %jd.%ld", (uintmax_t)status.st_ino,
				     (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
	} else {
		strings_add(arena, binds, path);
	}
	*list_add(arena, nodes) = node;
	return 0;
}

/* Adds the directories between /etc and the path. False unless any user may pass through them. */
static bool add_parents(struct arena *arena, const char *path, struct nodes *nodes)
{
	for (const char *end = path + strlen("/etc"); (end = strchr(end + 1, '/'));) {
		const char *parent = arena_copy(arena, path, (size_t)(end - path));
		struct stat status;

		if (lstat(parent, &status) < 0 || !S_ISDIR(status.st_mode) ||
		    !(status.st_mode & S_IXOTH))
			return false;
		*list_add(arena, nodes) = (struct node){parent + 1, S_IFDIR | 0755};
	}
	return true;
}

static int mirror_from_etc(struct arena *arena, const char *name, struct nodes *nodes,
			   struct strings *binds, struct error *err)
{
	for (size_t i = 0; i < ARRAY_SIZE(host_etc); i++) {
		const char *wanted = host_etc[i];
		const char *path;

		if (name[0] != wanted[0])
			continue;
		path = arena_printf(arena, "/etc/%s%s", name, strchrnul(wanted, '/'));
		if (fnmatch(wanted, path + strlen("/etc/"), FNM_PATHNAME) == 0 &&
		    add_parents(arena, path, nodes) &&
		    mirror(arena, path, AT_SYMLINK_NOFOLLOW, nodes, binds, err) < 0)
			return -1;
	}
	return 0;
}

static int plan(struct arena *arena, struct nodes *nodes, struct strings *binds, struct error *err)
{
	struct strings names;

	for (size_t i = 0; i < ARRAY_SIZE(directories); i++)
		*list_add(arena, nodes) = directories[i];
	for (size_t i = 0; i < ARRAY_SIZE(program_directories); i++)
		if (mirror(arena, program_directories[i], i ? AT_SYMLINK_NOFOLLOW : 0, nodes, binds,
			   err) < 0)
			return -1;
	if (directory_list(arena, AT_FDCWD, "/etc", &names, err) < 0)
		return -1;
	FOR_EACH(name, &names)
		if (mirror_from_etc(arena, *name, nodes, binds, err) < 0)
			return -1;
	for (size_t i = 0; i < ARRAY_SIZE(own_etc); i++)
		*list_add(arena, nodes) = own_etc[i];
	skeleton_add_names(arena, nodes);
	return 0;
}

bool host_view_shows(const struct host_view *view, const char *path)
{
	if (view->hidden && path_below(path, view->hidden))
		return false;
	FOR_EACH(bind, &view->binds)
		if (path_below(path, *bind))
			return true;
	return false;
}

static const char *find_hidden(struct arena *arena, const struct host_view *view)
{
	char path[PATH_MAX];

	if (!realpath(HIDDEN_DIRECTORY "/", path) || !host_view_shows(view, path))
		return NULL;
	return arena_strdup(arena, path);
}

int host_view_prepare(struct arena *arena, const struct host *host, bool lasts,
		      struct host_view *view, struct error *err)
{
	struct host_view made = {0};
	struct nodes nodes = {0};

	if (plan(arena, &nodes, &made.binds, err) < 0)
		return -1;
	for (const struct node *node = lasts ? accounts_of_workspace : accounts_of_job; node->path;
	     node++)
		*list_add(arena, &nodes) = *node;
	made.skeleton = skeleton_provide(arena, host, &nodes, err);
	if (!made.skeleton)
		return -1;
	made.hidden = find_hidden(arena, &made);
	*view = made;
	return 0;
}
