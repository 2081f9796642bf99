/* Which binds are refused: real files, with made-up mounts added to the real mount table. */
#include "policy_trial.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/socket.h"

TEST(the_hosts_own_places_are_refused)
{
	static const struct {
		const char *source, *options, *why;
	} rows[] = {
		{"/", "bind ro", "is the host's /;"},
		{"/proc", "bind ro", "is the host's /proc"},
		{"/proc/cpuinfo", "bind ro", "is part of the host's /proc"},
		{"/sys/kernel", "bind ro", "is part of the host's /sys"},
		{"/dev", "bind ro", "is the host's /dev"},
		{"/etc/../etc/.", "bind ro", "is the host's /etc"},
		{"/root", "bind ro", "is the host's /root"},
		{"/root/.ssh/none", "bind ro", "/root/.ssh"},
		{"/root/project", "bind", NULL},
		{"/var/run", "bind ro", "is the host's /run"},
		{"/var", "bind ro", "contains the host's /var/lib/"},
		{"/run/containerd", "bind ro", "/run/containerd"},
		{"/run/redoubt", "bind ro", "/run/redoubt"},
		{"/run/redoubt.d/none", "bind", "reaches redoubt's state"},
		{"/var/lib/docker", "bind ro", "is the host's /var/lib/docker"},
		{"/var/lib/docker/none", "bind ro", "at the top of"},
		{"/var/lib/docker/volumes/none/_data", "rbind", NULL},
		{"/var/lib/rancher/k3s/server/tls/none", "bind ro", "is part of"},
		{"/var/lib/rancher/rke2/agent/containerd/none", "bind ro", "at the top of"},
		{"/var/lib/rancher/k3s/agent/containerd/cri/sandboxes/none/hostname", "bind", NULL},
		{"/var/lib/rancher/k3s/storage/none", "rbind", NULL},
		{"/etc/passwd", "bind", "make the bind read-only, or"},
		{"/etc/passwd", "bind ro rw", "is writable and reaches the host's /etc"},
		{"/etc/passwd", "bind ro", NULL},
		{"/etc/passwd", "bind rro", NULL},
		{"/usr", "rbind", "reaches the host's /usr"},
		{"/usr", "rbind ro", NULL},
		{"/boot/none", "bind", "reaches the host's /boot"},
		{"/proc/self/exe", "bind", "which is"},
		{"/etcetera", "bind", NULL},
		{"/dev/shm", "bind", NULL},
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		assert_verdict(binding(arena, err, "{}", rows[i].source, rows[i].options),
			       rows[i].why);
}

TEST(the_opened_file_is_judged_and_pinned)
{
	AUTO_REMOVE const char *directory = temporary_directory(arena);
	const char *link = arena_printf(arena, "%s/harmless", directory);
	struct trial *trial = binding(arena, err, "{}", directory, "rbind");
	const struct file_identity *judged = &trial->spec.mounts.items[0].judged;
	struct stat status;

	assert_verdict(trial, NULL);
	assert_int_equal(stat(directory, &status), 0);
	assert_true(judged->known && judged->device == status.st_dev &&
		    judged->inode == status.st_ino);

	trial = binding(arena, err, "{}", link, "bind");
	assert_verdict(trial, NULL);
	judged = &trial->spec.mounts.items[0].judged;
	assert_true(judged->known && judged->inode == 0);

	assert_int_equal(symlink("/etc", link), 0);
	assert_verdict(trial, "\"/etc\" (given as");
	/* A listed path does not stand for what a link in its place leads to. */
	strings_add(arena, &trial->policy.mounts.allow_writable, link);
	assert_verdict(trial, "mounts.allow_writable");
}

TEST(sockets_are_refused_under_any_name)
{
	AUTO_REMOVE const char *directory = temporary_directory(arena);
	const char *plain = arena_printf(arena, "%s/notes.txt", directory);
	const char *engines = arena_printf(arena, "%s/docker.sock", directory);
	AUTO_CLOSE int mock = socket_bind(plain, SOCK_STREAM, err);

	assert_succeeds(mock);
	assert_verdict(binding(arena, err, "{}", plain, "bind ro"), "is a socket");
	assert_verdict(binding(arena, err, "{}", directory, "bind ro"), NULL);
	assert_int_equal(rename(plain, engines), 0);
	assert_verdict(binding(arena, err, "{}", directory, "bind ro"),
		       "holds the socket docker.sock");
}

TEST(the_state_root_is_guarded_before_it_exists)
{
	AUTO_REMOVE const char *directory = temporary_directory(arena);
	struct trial *trial = binding(arena, err, "{}", directory, "bind");

	assert_int_equal(symlink(".", arena_printf(arena, "%s/link", directory)), 0);
	trial->paths.state_root = arena_printf(arena, "%s/link/new/state", directory);
	assert_verdict(trial, "contains redoubt's state");
	trial->spec.mounts.items[0].source = arena_printf(arena, "%s/new/state/id", directory);
	assert_verdict(trial, "is part of redoubt's state");
	trial->spec.mounts.items[0].source = arena_printf(arena, "%s/new/other", directory);
	assert_verdict(trial, NULL);
}

TEST(a_policy_can_list_sources)
{
	static const char listed[] = "{'mounts':{'allow_read_only':['/proc','/var/run/"
				     "containerd'],'allow_writable':['/usr']}}";

	assert_verdict(binding(arena, err, listed, "/proc/cpuinfo", "bind ro"), NULL);
	assert_verdict(binding(arena, err, listed, "/proc/cpuinfo", "bind"), "allow_writable");
	assert_verdict(binding(arena, err, listed, "/run/containerd", "bind ro"), NULL);
	assert_verdict(binding(arena, err, listed, "/usr/share", "bind"), NULL);
	assert_verdict(binding(arena, err, listed, "/sys", "bind ro"), "allow_read_only");
}

TEST(rootless_engines_bind_sysfs_and_devices)
{
	struct trial *trial = binding(arena, err, "{}", "/sys", "rbind");
	struct mount *mount = trial->spec.mounts.items;

	trial->host.privileged = false;
	assert_verdict(trial, "/sys");
	mount->destination = "/sys";
	assert_verdict(trial, NULL);
	assert_true(strings_contain(&mount->options, "rro"));
	trial->host.privileged = true;
	assert_verdict(trial, "/sys");

	trial = binding(arena, err, "{}", "/dev/null", "bind");
	assert_verdict(trial, NULL);
	assert_string_equal(text_join(arena, &trial->spec.mounts.items[0].options, " "),
			    "bind rnosuid rro");
	trial_gather(trial)->sources[0].mode = S_IFBLK;
	assert_verdict(trial, "list \"b 1:3\" under devices.allow");
}

/* Makes up a bind of the host's `original` on `point`. */
static struct mount_entry *add_alias(struct trial *trial, const char *original, const char *point)
{
	struct trial *probe = binding(trial->arena, trial->err, "{}", original, "bind");
	const struct place *place = &trial_gather(probe)->sources[0].place;
	struct mount_entry *alias;

	assert_non_null(host_mounts(&trial->host, trial->err));
	alias = list_add(trial->arena, &trial->host.mounts);
	*alias = *place->mount;
	alias->id = UINT32_MAX + trial->host.mounts.count;
	alias->root = place->inner_path;
	alias->point = point;
	return alias;
}

TEST(every_mount_below_a_source_is_judged)
{
	static const struct {
		const char *original, *point, *options, *why;
	} rows[] = {
		{"/etc", "/a/b", "rbind ro", "/a/b\" that is the host's /etc"},
		{"/etc", "/a/b", "bind", NULL},
		{"/etc", "-sibling/a", "rbind", NULL},
		{"/", "/a", "rbind ro", "is the host's /;"},
		{"/usr/share", "/a", "rbind", "reaches the host's /usr"},
		{"/usr/share", "/a", "rbind ro", NULL},
		{"/proc/sys", "/a", "rbind ro", "/proc"},
	};
	AUTO_REMOVE const char *directory = temporary_directory(arena);
	struct trial *trial;

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		trial = binding(arena, err, "{}", directory, rows[i].options);
		add_alias(trial, rows[i].original,
			  arena_printf(arena, "%s%s", directory, rows[i].point));
		assert_verdict(trial, rows[i].why);
	}
	trial = binding(arena, err, "{}", directory, "rbind");
	add_alias(trial, "/proc", arena_printf(arena, "%s/a", directory))->device = 0;
	assert_verdict(trial, "the kernel's proc file system");

	trial = binding(arena, err, "{}", directory, "bind");
	add_alias(trial, directory, "/usr/local/mounted");
	assert_verdict(trial, "reaches the host's /usr");

	trial = binding(arena, err, "{}", directory, "bind");
	trial_gather(trial)->sources[0].place.mount = NULL;
	assert_verdict(trial, "outside the host's mount table");
}

TEST(one_bad_bind_is_found_among_thousands)
{
	AUTO_REMOVE const char *directory = temporary_directory(arena);
	const char *good = arena_printf(arena, "%s/good", directory);
	struct trial *trial = binding(arena, err, "{}", directory, "rbind");
	struct mount_entry alias =
		*add_alias(trial, "/etc", arena_printf(arena, "%s/bad", directory));
	size_t refused = 0;

	assert_int_equal(mkdir(good, 0700), 0);
	for (int i = 0; i < 2000; i++) {
		alias.id++;
		alias.point = arena_printf(arena, "%s%d/etc", good, i);
		*list_add(arena, &trial->host.mounts) = alias;
	}
	for (int i = 1; i < 4096; i++)
		*list_add(arena, &trial->spec.mounts) =
			(struct mount){.destination = "/mnt",
				       .source = good,
				       .options = text_split(arena, "rbind", " ")};
	assert_verdict(trial, "/bad\" that is the host's /etc");
	FOR_EACH(change, &trial->changes)
		refused += change->refused;
	assert_int_equal(refused, 1);
	assert_in_range(trial->changes.count, 2, 20);
}

RUN_TESTS(cmocka_unit_test(the_hosts_own_places_are_refused),
	  cmocka_unit_test(the_opened_file_is_judged_and_pinned),
	  cmocka_unit_test(sockets_are_refused_under_any_name),
	  cmocka_unit_test(the_state_root_is_guarded_before_it_exists),
	  cmocka_unit_test(a_policy_can_list_sources),
	  cmocka_unit_test(rootless_engines_bind_sysfs_and_devices),
	  cmocka_unit_test(every_mount_below_a_source_is_judged),
	  cmocka_unit_test(one_bad_bind_is_found_among_thousands))
