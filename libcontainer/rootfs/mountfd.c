#include "rootfs/mountfd.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/host.h"

static unsigned reach_flags(enum mount_reach reach)
{
	return AT_EMPTY_PATH | (reach == REACH_ALL ? AT_RECURSIVE : 0);
}

static unsigned to_attributes(unsigned long flags)
{
	static const struct {
		unsigned long flag;
		unsigned attribute;
	} rows[] = {
		{MS_RDONLY, MOUNT_ATTR_RDONLY},		{MS_NOSUID, MOUNT_ATTR_NOSUID},
		{MS_NODEV, MOUNT_ATTR_NODEV},		{MS_NOEXEC, MOUNT_ATTR_NOEXEC},
		{MS_NODIRATIME, MOUNT_ATTR_NODIRATIME}, {MS_NOSYMFOLLOW, MOUNT_ATTR_NOSYMFOLLOW},
		{MS_NOATIME, MOUNT_ATTR_NOATIME},	{MS_STRICTATIME, MOUNT_ATTR_STRICTATIME},
	};
	unsigned attributes = 0;

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		if (flags & rows[i].flag)
			attributes |= rows[i].attribute;
	return attributes;
}

int mountfd_clone(int fd, enum mount_reach reach)
{
	return open_tree(fd, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | reach_flags(reach));
}

static int set_option(int context, const char *key, const char *value)
{
	return fsconfig(context, value ? FSCONFIG_SET_STRING : FSCONFIG_SET_FLAG, key, value, 0);
}

static int set_key_and_value(struct arena *arena, int context, char *option)
{
	const char *key = strsep(&option, "=");

	if (option && option[0] == '"' && option[1] && text_ends_with(option, "\""))
		option = arena_copy(arena, option + 1, strlen(option) - 2);
	return *key ? set_option(context, key, option) : 0;
}

/* As for mount(2), one string can hold several options, between commas outside quotes. */
static int set_data(struct arena *arena, int context, const char *data)
{
	while (*data) {
		bool quoted = false;
		size_t length = 0;

		for (; data[length] && (quoted || data[length] != ','); length++)
			quoted ^= data[length] == '"';
		if (set_key_and_value(arena, context, arena_copy(arena, data, length)) < 0)
			return -1;
		data += length + (data[length] == ',');
	}
	return 0;
}

static int configure(int context, const struct filesystem *filesystem)
{
	static const struct named_value superblock_flags[] = {
		{"ro", MS_RDONLY},	   {"sync", MS_SYNCHRONOUS}, {"dirsync", MS_DIRSYNC},
		{"lazytime", MS_LAZYTIME}, {"mand", MS_MANDLOCK},    {0},
	};
	AUTO_FREE struct arena arena = {0};
	const char *label = filesystem->label;

	if (filesystem->source && set_option(context, "source", filesystem->source) < 0)
		return -1;
	for (const struct named_value *row = superblock_flags; row->name; row++)
		if ((filesystem->flags & (unsigned)row->value) &&
		    set_option(context, row->name, NULL) < 0)
			return -1;
	FOR_EACH(data, &filesystem->data) {
		if (set_data(&arena, context, *data) < 0)
			return -1;
		if (text_after(*data, "context="))
			label = NULL;
	}
	if (label && set_option(context, "context", label) < 0)
		return -1;
	return fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0);
}

int mountfd_make(const struct filesystem *filesystem, struct error *err)
{
	AUTO_CLOSE int context = fsopen(filesystem->type, FSOPEN_CLOEXEC);
	char message[256] = "";
	int tree = -1;
	int code;

	if (context >= 0 && configure(context, filesystem) == 0)
		tree = fsmount(context, FSMOUNT_CLOEXEC, to_attributes(filesystem->flags));
	if (tree >= 0)
		return tree;
	code = errno;
	if (context < 0 || read(context, message, sizeof(message) - 1) < 3)
		return fail_code(err, code, "%s", errno_text(code));

	/* The message begins with a letter for its severity. */
	return fail_code(err, code, "%.*s: %s", (int)strcspn(message + 2, "\n"), message + 2,
			 errno_text(code));
}

int mountfd_reconfigure(int tree, const char *data, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	AUTO_CLOSE int context = fspick(tree, "", FSPICK_CLOEXEC | FSPICK_EMPTY_PATH);

	if (context < 0 || set_data(&arena, context, data) < 0 ||
	    fsconfig(context, FSCONFIG_CMD_RECONFIGURE, NULL, NULL, 0) < 0)
		return fail_errno(err, "set %s", data);
	return 0;
}

int mountfd_attach(int tree, int target)
{
	return move_mount(tree, "", target, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH);
}

static int set_attributes(int tree, enum mount_reach reach, struct mount_attr *change)
{
	if (((change->attr_set | change->attr_clr) & MOUNT_ATTR_NOSYMFOLLOW) &&
	    host_pretends_to_lack("nosymfollow")) {
		errno = EINVAL;
		return -1;
	}
	return mount_setattr(tree, "", reach_flags(reach), change, sizeof(*change));
}

int mountfd_set_flags(int tree, enum mount_reach reach, struct mount_flags flags)
{
	struct mount_attr change = {
		.attr_set = to_attributes(flags.set),
		.attr_clr = to_attributes(flags.clear & ~(unsigned long)ATIME_MODES),
	};

	/* The three modes are one setting, whose zero is relatime. */
	if ((flags.set | flags.clear) & ATIME_MODES)
		change.attr_clr |= MOUNT_ATTR__ATIME;
	if (!change.attr_set && !change.attr_clr)
		return 0;
	if (set_attributes(tree, reach, &change) == 0)
		return 0;

	/* Linux 5.12 and 5.13 cannot name this flag. Where the source has it, it then stays. */
	if (errno != EINVAL || !(change.attr_clr & MOUNT_ATTR_NOSYMFOLLOW))
		return -1;
	change.attr_clr &= ~(uint64_t)MOUNT_ATTR_NOSYMFOLLOW;
	return set_attributes(tree, reach, &change);
}

int mountfd_set_propagation(int tree, int propagation)
{
	struct mount_attr change = {.propagation = (unsigned)(propagation & ~MS_REC)};

	return mount_setattr(tree, "", reach_flags(propagation & MS_REC ? REACH_ALL : REACH_TOP),
			     &change, sizeof(change));
}

static bool pretends_unsupported(int tree)
{
	bool overlay = host_pretends_to_lack("overlay-idmap");
	bool tmpfs = host_pretends_to_lack("tmpfs-idmap");
	struct statfs status;

	if ((!overlay && !tmpfs) || fstatfs(tree, &status) < 0)
		return false;
	return (overlay && status.f_type == OVERLAYFS_SUPER_MAGIC) ||
	       (tmpfs && status.f_type == TMPFS_MAGIC);
}

int mountfd_idmap(int tree, enum mount_reach reach, int user_namespace)
{
	struct mount_attr change = {.attr_set = MOUNT_ATTR_IDMAP,
				    .userns_fd = (unsigned)user_namespace};

	if (pretends_unsupported(tree)) {
		errno = EINVAL;
		return -1;
	}
	return mount_setattr(tree, "", reach_flags(reach), &change, sizeof(change));
}

bool mountfd_cannot_idmap(void)
{
	/* EPERM is for a mount that is idmapped already. */
	return errno == EINVAL || errno == EPERM;
}
