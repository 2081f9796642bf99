#include "spec/mount_options.h"

#include <sys/mount.h>

/* clang-format off */
const struct named_value propagation_names[] = {
	{"private", MS_PRIVATE},	{"rprivate", MS_PRIVATE | MS_REC},
	{"shared", MS_SHARED},		{"rshared", MS_SHARED | MS_REC},
	{"slave", MS_SLAVE},		{"rslave", MS_SLAVE | MS_REC},
	{"unbindable", MS_UNBINDABLE},	{"runbindable", MS_UNBINDABLE | MS_REC},
	{0},
};

static const struct flag_option {
	const char *on;
	const char *off;
	unsigned long flag;
	bool has_recursive_form; /* the same names after an "r" */
} flag_options[] = {
	{"ro",		"rw",		 MS_RDONLY,	 true},
	{"nosuid",	"suid",		 MS_NOSUID,	 true},
	{"nodev",	"dev",		 MS_NODEV,	 true},
	{"noexec",	"exec",		 MS_NOEXEC,	 true},
	{"nosymfollow",	"symfollow",	 MS_NOSYMFOLLOW, true},
	{"noatime",	"atime",	 MS_NOATIME,	 true},
	{"nodiratime",	"diratime",	 MS_NODIRATIME,	 true},
	{"relatime",	"norelatime",	 MS_RELATIME,	 true},
	{"strictatime",	"nostrictatime", MS_STRICTATIME, true},
	{"sync",	"async",	 MS_SYNCHRONOUS, false},
	{"dirsync",	NULL,		 MS_DIRSYNC,	 false},
	{"lazytime",	"nolazytime",	 MS_LAZYTIME,	 false},
	{"iversion",	"noiversion",	 MS_I_VERSION,	 false},
	{"mand",	"nomand",	 MS_MANDLOCK,	 false},
	{"silent",	"loud",		 MS_SILENT,	 false},
	{"remount",	NULL,		 MS_REMOUNT,	 false},
	{"defaults",	NULL,		 0,		 false},
};
/* clang-format on */

static bool apply_flag(struct mount_flags *flags, const struct flag_option *option,
		       const char *name)
{
	if (text_equal(name, option->on)) {
		if (option->flag & ATIME_MODES)
			flags->set &= ~(unsigned long)ATIME_MODES;
		flags->set |= option->flag;
		flags->clear &= ~option->flag;
	} else if (text_equal(name, option->off)) {
		flags->clear |= option->flag;
		flags->set &= ~option->flag;
	} else {
		return false;
	}
	return true;
}

static bool parse_flag(struct mount_options *options, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(flag_options); i++) {
		const struct flag_option *option = &flag_options[i];

		if (apply_flag(&options->flags, option, name) ||
		    (option->has_recursive_form && name[0] == 'r' &&
		     apply_flag(&options->recursive, option, name + 1)))
			return true;
	}
	return false;
}

static bool parse_reach(enum mount_reach *reach, const char *word, const char *name)
{
	if (text_equal(name, word))
		*reach = *reach ? *reach : REACH_TOP;
	else if (name[0] == 'r' && text_equal(name + 1, word))
		*reach = REACH_ALL;
	else
		return false;
	return true;
}

struct mount_options mount_options_parse(struct arena *arena, const struct mount *mount)
{
	struct mount_options options = {
		.bind = text_equal(mount->type, "bind") ? REACH_TOP : REACH_NONE,
		.idmap = mount->uid_mappings.count || mount->gid_mappings.count ? REACH_TOP
										: REACH_NONE,
	};

	FOR_EACH(name, &mount->options) {
		const struct named_value *propagation = named_value_find(propagation_names, *name);

		if (propagation)
			*list_add(arena, &options.propagation) = propagation->value;
		else if (strcmp(*name, "tmpcopyup") == 0)
			options.copy_up = true;
		else if (**name && !parse_flag(&options, *name) &&
			 !parse_reach(&options.bind, "bind", *name) &&
			 !parse_reach(&options.idmap, "idmap", *name))
			strings_add(arena, &options.data, *name);
	}
	return options;
}

bool mount_options_read_only(const struct mount_options *options)
{
	return ((options->flags.set & ~options->recursive.clear) | options->recursive.set) &
	       MS_RDONLY;
}

struct strings mount_option_names(struct arena *arena)
{
	struct strings names = text_split(arena, "bind rbind idmap ridmap tmpcopyup", " ");

	for (const struct named_value *row = propagation_names; row->name; row++)
		strings_add(arena, &names, row->name);
	for (size_t i = 0; i < 2 * ARRAY_SIZE(flag_options); i++) {
		const struct flag_option *option = &flag_options[i / 2];
		const char *name = i % 2 ? option->off : option->on;

		if (name)
			strings_add(arena, &names, name);
		if (name && option->has_recursive_form)
			strings_add(arena, &names, arena_printf(arena, "r%s", name));
	}
	return names;
}
