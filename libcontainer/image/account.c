#include "image/account.h"

#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>

#include "base/fd.h"
#include "confine/passwd.h"
#include "image/hostile.h"

/* A name, or a number. The kernel takes the largest id for "no change". */
struct wanted {
	const char *name;
	uint32_t id;
	bool is_id;
};

/* A passwd or group file, and room for its longest line with a pointer to each member. */
struct roster {
	FILE *stream;
	char *room;
	size_t room_size;
};

static struct wanted want(const char *text)
{
	struct wanted wanted = {.name = text};

	wanted.is_id = parse_u32(text, &wanted.id) && wanted.id != UINT32_MAX;
	return wanted;
}

static bool matches(const struct wanted *wanted, const char *name, uint32_t id)
{
	return id != UINT32_MAX &&
	       (wanted->is_id ? id == wanted->id : text_equal(name, wanted->name));
}

static void roster_close(struct roster *roster)
{
	if (roster->stream)
		fclose(roster->stream);
}

#define AUTO_ROSTER __attribute__((cleanup(roster_close)))

/* A missing file is an empty one. */
static int roster_open(struct arena *arena, int root, const char *path, struct roster *roster,
		       struct error *err)
{
	struct text text = {.arena = arena};
	struct strings lines;
	char *clean;

	if (hostile_read(root, path, PASSWD_MAX_BYTES, &text, err) < 0 && err->code != ENOENT)
		return -1;
	lines = text_lines(arena, text_string(&text));
	FOR_EACH(line, &lines) {
		size_t length = strlen(*line);

		/* Blanks at the end would become a part of a group's last member. */
		while (length && strchr(" \t", (*line)[length - 1]))
			length--;
		*line = arena_copy(arena, *line, length);
		if (length > roster->room_size)
			roster->room_size = length;
	}
	roster->room_size = (roster->room_size + 8) * (1 + sizeof(char *));
	roster->room = arena_array(arena, roster->room_size, 1);
	clean = arena_printf(arena, "%s\n", text_join(arena, &lines, "\n"));
	roster->stream = fmemopen(clean, strlen(clean), "r");
	return roster->stream ? 0 : fail_errno(err, "read %s", path);
}

static int find_user(struct arena *arena, int root, struct wanted user, struct account *account,
		     struct error *err)
{
	AUTO_FREE struct arena scratch = {0};
	AUTO_ROSTER struct roster roster = {0};
	struct passwd entry, *found;

	if (roster_open(&scratch, root, "/etc/passwd", &roster, err) < 0)
		return -1;
	*account = (struct account){.uid = user.id, .home = "/"};
	while (fgetpwent_r(roster.stream, &entry, roster.room, roster.room_size, &found) == 0) {
		if (!matches(&user, entry.pw_name, entry.pw_uid) || entry.pw_gid == UINT32_MAX)
			continue;
		account->uid = entry.pw_uid;
		account->gid = entry.pw_gid;
		account->name = arena_strdup(arena, entry.pw_name);
		if (entry.pw_dir && entry.pw_dir[0] == '/' && strlen(entry.pw_dir) < PATH_MAX)
			account->home = arena_strdup(arena, entry.pw_dir);
		return 0;
	}
	if (user.is_id || text_equal(user.name, "root"))
		return 0;
	return fail_code(err, ENOENT, "the image's /etc/passwd has no user \"%s\"", user.name);
}

static bool has_member(const struct group *group, const char *name)
{
	for (char *const *member = group->gr_mem; name && member && *member; member++)
		if (text_equal(*member, name))
			return true;
	return false;
}

static int find_groups(struct arena *arena, int root, const char *name, struct account *account,
		       struct error *err)
{
	AUTO_FREE struct arena scratch = {0};
	AUTO_ROSTER struct roster roster = {0};
	struct wanted group = want(name);
	struct group entry, *found;

	if (group.is_id) {
		account->gid = group.id;
		return 0;
	}
	if (roster_open(&scratch, root, "/etc/group", &roster, err) < 0)
		return -1;
	while (fgetgrent_r(roster.stream, &entry, roster.room, roster.room_size, &found) == 0) {
		if (*name && matches(&group, entry.gr_name, entry.gr_gid)) {
			account->gid = entry.gr_gid;
			return 0;
		}
		if (!*name && has_member(&entry, account->name) && entry.gr_gid != UINT32_MAX &&
		    account->groups.count < NGROUPS_MAX)
			*list_add(arena, &account->groups) = entry.gr_gid;
	}
	return *name ? fail_code(err, ENOENT, "the image's /etc/group has no group \"%s\"", name)
		     : 0;
}

int account_find(struct arena *arena, int root, const char *user, struct account *account,
		 struct error *err)
{
	char *group = arena_strdup(arena, user ? user : "");
	const char *name = strsep(&group, ":");
	struct account found;

	if (find_user(arena, root, want(*name ? name : "0"), &found, err) < 0 ||
	    find_groups(arena, root, group ? group : "", &found, err) < 0)
		return -1;
	*account = found;
	return 0;
}
