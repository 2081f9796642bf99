#include "checkpoint/mount_roles.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/inroot.h"
#include "base/number.h"
#include "base/path.h"
#include "spec/mount_options.h"

/* What is known of one entry of the container's mount table. */
struct mount_facts {
	const struct mount_entry *entry;
	const struct mount *origin; /* the config's last mount that leads there, or NULL */
	bool is_visible, is_bind, is_external;
	mode_t mode;
	struct file_identity top;
	struct statfs space;
};

struct mount_survey {
	const struct subject *subject;
	const struct mount_table *hosts;
	struct mount_table table;
	struct mount_facts *facts; /* one for each entry */
	const struct mount_facts *root;
};

static bool is_one_of(const char *type, const char *const *types)
{
	while (*types && !text_equal(type, *types))
		types++;
	return *types != NULL;
}

#define HAS_TYPE(facts, ...)                                                                       \
	is_one_of((facts)->entry->type, (const char *const[]){__VA_ARGS__, NULL})

static struct mount_facts *facts_for(const struct mount_survey *survey, uint64_t id)
{
	const struct mount_entry *entry = mount_table_find(&survey->table, id);

	return entry ? &survey->facts[entry - survey->table.items] : NULL;
}

/* The mount whose top `fd` is, or NULL. */
static struct mount_facts *facts_at(const struct mount_survey *survey, int fd, mode_t *mode)
{
	struct statx status;

	if (fd < 0 ||
	    statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE | STATX_MNT_ID, &status) <
		    0 ||
	    !(status.stx_attributes & STATX_ATTR_MOUNT_ROOT))
		return NULL;
	*mode = status.stx_mode;
	return facts_for(survey, status.stx_mnt_id);
}

int mount_roles_open(const struct subject *subject, const char *point, int flags)
{
	return open_resolving(subject->root, point, flags | O_NOFOLLOW, 0,
			      RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS);
}

static struct file_identity identity_of(int dir, const char *path)
{
	struct statx status;

	if (statx(dir, path, AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO, &status) < 0)
		return (struct file_identity){0};
	return (struct file_identity){true, makedev(status.stx_dev_major, status.stx_dev_minor),
				      status.stx_ino};
}

static bool is_same_file(struct file_identity a, struct file_identity b)
{
	return a.known && b.known && a.device == b.device && a.inode == b.inode;
}

static void look_at_points(struct mount_survey *survey)
{
	FOR_EACH(entry, &survey->table) {
		struct mount_facts *facts = &survey->facts[entry - survey->table.items];
		AUTO_CLOSE int fd = mount_roles_open(survey->subject, entry->point, O_PATH);

		facts->entry = entry;
		facts->is_visible = facts_at(survey, fd, &facts->mode) == facts;
		if (facts->is_visible)
			facts->top = identity_of(fd, "");
		if (facts->is_visible && HAS_TYPE(facts, "overlay"))
			fstatfs(fd, &facts->space);
		if (facts->is_visible && text_equal(entry->point, "/"))
			survey->root = facts;
	}
}

/* Whether the config's mount must still be at its destination. */
static bool must_show(const struct spec *spec, const struct mount *mount)
{
	const struct capabilities *held = spec->process->capabilities;

	for (const struct mount *later = mount + 1; later < spec->mounts.items + spec->mounts.count;
	     later++)
		if (path_below(mount->destination, later->destination))
			return false;
	return !held || !strings_contain(&held->bounding, "CAP_SYS_ADMIN");
}

static int find_origins(struct mount_survey *survey, struct error *err)
{
	const struct spec *spec = survey->subject->spec;

	FOR_EACH(mount, &spec->mounts) {
		AUTO_CLOSE int fd = inroot_open(survey->subject->root, mount->destination, O_PATH);
		struct mount_facts *facts = facts_at(survey, fd, &(mode_t){0});

		if (facts) {
			facts->origin = mount;
			facts->is_bind = mount_options_parse(survey->subject->arena, mount).bind;
		} else if (must_show(spec, mount)) {
			return fail(
				err,
				"the config has a mount on %s, and the container has none there",
				mount->destination);
		}
	}
	return 0;
}

/* Whether it shows a file system that the config made, and not one of the host's. */
static bool is_made_by_config(const struct mount_survey *survey, const struct mount_facts *facts)
{
	for (const struct mount_facts *other = survey->facts;
	     other < survey->facts + survey->table.count; other++)
		if (other->origin && !other->is_bind &&
		    other->entry->device == facts->entry->device)
			return true;
	return false;
}

/* The policy's overlays all write to one tmpfs, whose measures they show. See rootfs/scratch.c. */
static bool is_scratch_space(const struct mount_survey *survey, const struct mount_facts *facts)
{
	const struct statfs *ours = &survey->root->space;

	if (survey->subject->hardening->rootfs == ROOTFS_AS_CONFIGURED)
		return false;
	if (HAS_TYPE(facts, "tmpfs"))
		return !facts->is_bind && text_equal(facts->entry->source, "scratch");
	return HAS_TYPE(facts, "overlay") &&
	       strstr(facts->entry->super_options, ",upperdir=upper,") &&
	       facts->space.f_blocks == ours->f_blocks && facts->space.f_files == ours->f_files;
}

static bool came_with_bind(const struct mount_survey *survey, const struct mount_facts *facts)
{
	const struct mount_facts *parent = facts_for(survey, facts->entry->parent_id);

	if (!parent || facts->origin || (!parent->is_external && parent != survey->root))
		return false;
	FOR_EACH(entry, survey->hosts)
		if (entry->device == facts->entry->device)
			return facts->entry->device != survey->root->entry->device;
	return false;
}

static bool is_external(const struct mount_survey *survey, const struct mount_facts *facts)
{
	const struct subject *subject = survey->subject;

	if (HAS_TYPE(facts, "proc", "devpts") && !facts->is_bind &&
	    is_made_by_config(survey, facts))
		return false;
	if (subject->hardening->remap || facts->is_bind || is_scratch_space(survey, facts) ||
	    S_ISCHR(facts->mode) || S_ISBLK(facts->mode) ||
	    text_equal(facts->entry->point, "/run/notify"))
		return true;
	if (HAS_TYPE(facts, "cgroup", "cgroup2"))
		return !spec_namespace(subject->spec, CLONE_NEWCGROUP);
	if (facts->origin)
		return !HAS_TYPE(facts, "tmpfs", "sysfs", "mqueue");
	return came_with_bind(survey, facts);
}

static bool is_saved(const struct mount_survey *survey, const struct mount_facts *facts)
{
	if (!text_after(facts->entry->options, "rw"))
		return false;
	if (is_scratch_space(survey, facts))
		return true;
	return facts->is_external && facts->origin && !facts->is_bind &&
	       HAS_TYPE(facts, "tmpfs", "ramfs") &&
	       text_equal(facts->origin->type, facts->entry->type);
}

static unsigned long flags_of(const struct mount_survey *survey, const struct mount_entry *entry)
{
	static const struct named_value flags[] = {{"ro", MS_RDONLY},
						   {"nosuid", MS_NOSUID},
						   {"nodev", MS_NODEV},
						   {"noexec", MS_NOEXEC},
						   {0}};
	struct strings options = text_split(survey->subject->arena, entry->options, ",");
	unsigned long found = 0;

	for (const struct named_value *flag = flags; flag->name; flag++)
		if (strings_contain(&options, flag->name))
			found |= (unsigned)flag->value;
	return found;
}

static void find_mount_around(const struct mount_survey *survey, const struct mount_facts *facts,
			      struct mount_role *role)
{
	const struct mount_entry *entry = facts->entry;

	if (!role->key || !entry->slave || survey->subject->hardening->remap ||
	    strstr(entry->options, "idmapped"))
		return;
	FOR_EACH(around, survey->hosts) {
		const char *inside = path_below(entry->root, around->root);

		if (around->device != entry->device || !(around->shared || around->slave) ||
		    !inside || !*inside || strstr(around->options, "idmapped") ||
		    (flags_of(survey, around) & ~role->flags) ||
		    !is_same_file(
			    facts->top,
			    identity_of(AT_FDCWD, arena_printf(survey->subject->arena, "%s/%s",
							       around->point, inside))))
			continue;
		role->around = around->point;
		role->inside = inside;
		return;
	}
}

static struct mount_role role_of(const struct mount_survey *survey, const struct mount_facts *facts)
{
	const struct mount_entry *entry = facts->entry;
	struct mount_role role = {.point = entry->point,
				  .type = entry->type,
				  .key = facts->is_external ? entry->point : NULL,
				  .is_directory = S_ISDIR(facts->mode),
				  .is_saved = is_saved(survey, facts),
				  .flags = flags_of(survey, entry),
				  .top = facts->top};

	/* In a user namespace that key is the device's own, whose flags differ and are locked. */
	if (role.key && S_ISCHR(facts->mode) && !survey->subject->maps.uids.count &&
	    strings_contain(&survey->subject->spec->platform.masked_paths, role.point))
		role.key = NULL_DEVICE_KEY;
	if (role.is_saved && entry->device == survey->root->entry->device)
		role.base_in_rootfs = path_below(entry->root, survey->root->entry->root);
	else if (role.is_saved && facts->is_bind)
		role.base_on_host = facts->origin->source;
	else
		find_mount_around(survey, facts, &role);
	return role;
}

int mount_roles_find(const struct subject *subject, struct mount_roles *roles, struct error *err)
{
	struct arena *arena = subject->arena;
	struct mount_survey survey = {subject, host_mounts(subject->host, err)};
	struct text text = {.arena = arena};

	text_reserve(&text, 4 * KIB);
	if (!survey.hosts ||
	    file_read(AT_FDCWD, arena_printf(arena, "/proc/%d/mountinfo", subject->pid), 256 * MIB,
		      &text, err) < 0 ||
	    mount_table_parse(arena, text.data, &survey.table, err) < 0)
		return -1;
	survey.facts = arena_array(arena, survey.table.count + 1, sizeof(*survey.facts));
	look_at_points(&survey);
	if (!survey.root)
		return fail(err, "the container's first process has left its root");
	if (find_origins(&survey, err) < 0)
		return -1;
	*roles = (struct mount_roles){0};
	for (struct mount_facts *facts = survey.facts; facts->entry; facts++) {
		if (!facts->is_visible)
			continue;
		facts->is_external = facts != survey.root && is_external(&survey, facts);
		*list_add(arena, roles) = role_of(&survey, facts);
	}
	return 0;
}

static int verify_one(const struct subject *subject, const struct mount_role *wanted,
		      const struct mount_role *found, struct error *err)
{
	if (wanted->around && !is_same_file(wanted->top, found->top))
		return fail(err, "the source of %s was replaced during the restore", wanted->point);
	if (subject->hardening->checkpoint && (wanted->flags & ~found->flags))
		return fail_code(
			err, EPERM,
			"the image's mount on %s lacks one of ro, nosuid, nodev and noexec, "
			"which it must have under this config and policy",
			wanted->point);
	return 0;
}

int mount_roles_verify(const struct subject *subject, const struct mount_roles *roles,
		       struct error *err)
{
	struct mount_roles restored;

	if (mount_roles_find(subject, &restored, err) < 0)
		return -1;
	FOR_EACH(wanted, roles)
		FOR_EACH(found, &restored)
			if (text_equal(wanted->point, found->point) &&
			    verify_one(subject, wanted, found, err) < 0)
				return -1;
	return 0;
}
