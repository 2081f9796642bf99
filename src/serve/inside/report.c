#include "serve/inside/report.h"

#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "serve/common/fields.h"

/* The name that was last looked up. A listing mostly asks for the same one again. */
struct known_name {
	bool is_known;
	unsigned id;
	char name[LOGIN_NAME_MAX];
};

/* These read the files themselves, since a static program cannot load the modules of NSS. */
static const struct passwd *find_user(uid_t uid)
{
	FILE *file = fopen("/etc/passwd", "re");
	const struct passwd *user = NULL;

	while (file && (user = fgetpwent(file)) && user->pw_uid != uid)
		continue;
	if (file)
		(void)fclose(file);
	return user;
}

static const char *user_name(unsigned uid)
{
	const struct passwd *user = find_user(uid);

	return user ? user->pw_name : NULL;
}

static const char *group_name(unsigned gid)
{
	FILE *file = fopen("/etc/group", "re");
	const struct group *group = NULL;

	while (file && (group = fgetgrent(file)) && group->gr_gid != gid)
		continue;
	if (file)
		(void)fclose(file);
	return group ? group->gr_name : NULL;
}

static const char *name_of(unsigned id, const char *(*look_up)(unsigned), struct known_name *known)
{
	const char *name;

	if (known->is_known && known->id == id)
		return known->name;
	*known = (struct known_name){true, id};
	name = look_up(id);
	if (name)
		(void)snprintf(known->name, sizeof(known->name), "%s", name);
	else
		(void)snprintf(known->name, sizeof(known->name), "%u", id);
	return known->name;
}

const char *inside_resolve(struct arena *arena, const char *path)
{
	const struct passwd *user = path[0] == '/' ? NULL : find_user(getuid());

	if (path[0] == '~' && (!path[1] || path[1] == '/'))
		path = arena_printf(arena, ".%s", path + 1);
	return path_absolute(arena, user && user->pw_dir[0] == '/' ? user->pw_dir : "/", path);
}

static void add_metadata(struct text *record, const char *path)
{
	static char names[XATTR_LIST_MAX];
	static char value[XATTR_SIZE_MAX];
	ssize_t size = listxattr(path, names, sizeof(names));

	for (const char *name = names; size > 0 && name < names + size; name += strlen(name) + 1) {
		const char *key = text_after(name, INSIDE_METADATA);
		ssize_t length = key ? getxattr(path, name, value, sizeof(value)) : -1;

		if (length >= 0 && record->length + (size_t)length < INSIDE_RECORD_BYTES / 2)
			fields_add(record, "metadata",
				   arena_printf(record->arena, "%s=%.*s", key, (int)length, value));
	}
}

static int add_entry(struct text *record, const char *path, struct error *err)
{
	static struct known_name owner;
	static struct known_name group;
	char target[PATH_MAX];
	struct stat status;

	if (lstat(path, &status) < 0)
		return fail_errno(err, "%s", path);
	fields_add(record, "path", path);
	fields_add_number(record, "mode", status.st_mode);
	fields_add_number(record, "size", (uint64_t)status.st_size);
	fields_add_number(record, "modified_ms",
			  status.st_mtim.tv_sec < 0
				  ? 0
				  : (uint64_t)status.st_mtim.tv_sec * 1000 +
					    (uint64_t)status.st_mtim.tv_nsec / 1000000);
	fields_add(record, "owner", name_of(status.st_uid, user_name, &owner));
	fields_add(record, "group", name_of(status.st_gid, group_name, &group));
	if (S_ISLNK(status.st_mode)) {
		fields_add(record, "target",
			   realpath(path, target) ?: link_read(record->arena, AT_FDCWD, path));
		fields_add_number(record, "target_mode",
				  stat(path, &status) < 0 ? 0 : status.st_mode);
	}
	add_metadata(record, path);
	return 0;
}

static int send_record(const struct text *record, struct error *err)
{
	struct text whole = {.arena = record->arena};

	text_add_bytes(&whole, &(uint32_t){(uint32_t)record->length}, sizeof(uint32_t));
	text_add_bytes(&whole, record->data, record->length);
	return fd_write_all(STDOUT_FILENO, whole.data, whole.length) < 0 ? fail_errno(err, "report")
									 : 0;
}

int report_entry(const char *path, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct text record = {.arena = &arena};

	return add_entry(&record, path, err) < 0 ? -1 : send_record(&record, err);
}

int report_change(const char *path, const char *name, enum file_change change, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct text record = {.arena = &arena};

	fields_add(&record, "name", name);
	fields_add_number(&record, "change", change);
	if (change != FILE_REMOVED && change != FILE_RENAMED)
		add_entry(&record, path, err);
	return send_record(&record, err);
}

void report_error(const struct error *failure)
{
	AUTO_FREE struct arena arena = {0};
	struct text record = {.arena = &arena};
	struct error ignored;

	fields_add_number(&record, "error", (uint64_t)failure->code);
	fields_add(&record, "text", failure->text);
	send_record(&record, &ignored);
}
