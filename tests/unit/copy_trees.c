/* The copier. Shell commands build the trees "a" and "b", and judge what became of them. */
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include "base/fd.h"
#include "base/number.h"
#include "copy/copy.h"
#include "scratch.h"

#define LISTING "find . -printf '%p %y %m %n %T@ %l\\n' | sort"
#define TREES_ARE_EQUAL "[ \"$(cd a; " LISTING ")\" = \"$(cd b; " LISTING ")\" ]"

static void shell(const struct scratch *scratch, const char *script)
{
	AUTO_FREE struct arena arena = {0};

	/* NOLINTNEXTLINE(cert-env33-c): the scripts are this file's own. */
	if (system(arena_printf(&arena, "set -e; cd '%s'; %s", scratch->path, script)) != 0)
		assert_string_equal(script, "a script that succeeds");
}

static struct scratch trees(struct arena *arena, const char *script)
{
	struct scratch scratch = scratch_make(arena);

	umask(022);
	shell(&scratch, arena_printf(arena, "mkdir a b; %s", script));
	return scratch;
}

static int copy_a_to_b(const struct scratch *scratch, struct copy copy, struct error *err)
{
	AUTO_CLOSE int from = openat(scratch->dir, "a", O_PATH);
	AUTO_CLOSE int to = openat(scratch->dir, "b", O_PATH);

	copy.owner = OWNER_CALLER;
	return copy_contents(&copy, from, to, err);
}

TEST(a_mirror_makes_the_trees_equal)
{
	AUTO_SCRATCH struct scratch scratch = trees(
		arena,
		"mkdir -p a/d/e a/was-file a/was-link b/was-dir/x b/gone/y outside; echo "
		">outside/f;"
		"echo 1 >a/d/f; ln a/d/f a/g; ln -s /etc a/l; mkfifo -m 666 a/p; echo >a/was-dir;"
		"echo >a/was-link/new; chmod 6751 a/g; chmod 1777 a/d; touch -hd 2001-01-01 a/l "
		"a/d;"
		"echo >b/was-file; ln -s ../outside b/was-link; ln -s ../../outside b/gone/l;"
		"echo >a/one; cp -p a/one a/two; cp -p a/one b/one; ln b/one b/two");

	assert_int_equal(mknodat(scratch.dir, "a/socket", S_IFSOCK | 0600, 0), 0);
	assert_succeeds(copy_a_to_b(&scratch, (struct copy){COPY_MIRROR}, err));
	shell(&scratch, TREES_ARE_EQUAL "; [ b/d/f -ef b/g ]; [ \"$(ls outside)\" = f ]");
}

static bool is_named(void *name, const char *path)
{
	return text_equal(name, path);
}

static bool is_edited(void *context, const char *path, const struct stat *source)
{
	(void)context, (void)source;
	return text_equal(path, "d/edited");
}

TEST(a_mirror_touches_only_what_changed)
{
	const struct copy copy = {COPY_MIRROR, .skip = is_named, .has_changed = is_edited,
				  .context = arena_strdup(arena, "d/skipped")};
	AUTO_SCRATCH struct scratch scratch = trees(
		arena, "mkdir a/d a/same; echo >a/same/f; ln a/same/f a/same/g; ln -s f a/same/l;"
		       "echo 1 >a/d/edited; cp -a a/. b; echo >b/d/skipped; echo 2 >a/d/edited;"
		       "touch -r b/d/edited a/d/edited; find b/same -printf '%i %C@' >before;"
		       "sleep 0.02");

	assert_succeeds(copy_a_to_b(&scratch, copy, err));
	shell(&scratch, "find b/same -printf '%i %C@' | cmp - before; [ -e b/d/skipped ];"
			"grep -q 2 b/d/edited");
}

TEST(a_mirror_keeps_extended_attributes_but_not_overlays)
{
	AUTO_SCRATCH struct scratch scratch = trees(arena, "mkdir a/d b/d; echo >a/f");
	const char *top = scratch.path;
	char names[256];

	if (setxattr(arena_printf(arena, "%s/b/d", top), "user.stale", "1", 1, 0) < 0) {
		print_message("TMPDIR has no user attributes\n");
		scratch_remove(&scratch);
		skip();
	}
	for (const char *name = "df"; *name; name++) {
		const char *path = arena_printf(arena, "%s/a/%c", top, *name);

		assert_int_equal(setxattr(path, "user.kept", "1", 1, 0), 0);
		assert_int_equal(setxattr(path, "user.overlay.opaque", "y", 1, 0), 0);
	}
	assert_succeeds(copy_a_to_b(&scratch, (struct copy){COPY_MIRROR}, err));
	for (const char *name = "df"; *name; name++) {
		const char *path = arena_printf(arena, "%s/b/%c", top, *name);

		assert_int_equal(getxattr(path, "user.kept", names, sizeof(names)), 1);
		assert_int_equal(getxattr(path, "user.overlay.opaque", names, sizeof(names)), -1);
		assert_int_equal(getxattr(path, "user.stale", names, sizeof(names)), -1);
	}
}

TEST(a_deep_tree_takes_few_descriptors)
{
	AUTO_SCRATCH struct scratch scratch = trees(arena, "");
	AUTO_CLOSE int dir = openat(scratch.dir, "a", O_PATH);
	struct rlimit before;

	for (int i = 0; i < 3000; i++) {
		assert_int_equal(mkdirat(dir, "deep", 0755), 0);
		fd_replace(&dir, openat(dir, "deep", O_PATH));
	}
	assert_succeeds(file_create(dir, "first", "1", 1, 0644, err));
	assert_int_equal(linkat(dir, "first", scratch.dir, "a/second", 0), 0);
	getrlimit(RLIMIT_NOFILE, &before);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){32, before.rlim_max});
	assert_fails_with(copy_a_to_b(&scratch, (struct copy){.depth_limit = 9}, err), "9 dir");
	assert_succeeds(copy_a_to_b(&scratch, (struct copy){COPY_EXACT}, err));
	shell(&scratch, "[ $(find b -samefile b/second | wc -l) = 2 ]");
	assert_succeeds(copy_remove(scratch.dir, "a", err));
	assert_succeeds(copy_remove(scratch.dir, "b", err));
	setrlimit(RLIMIT_NOFILE, &before);
	shell(&scratch, "[ -z \"$(ls)\" ]");
}

static bool move_away(void *context, const char *path)
{
	if (text_equal(path, "d/f"))
		shell(context, "mv a/d outside/d");
	return false;
}

TEST(a_directory_that_is_moved_does_not_lead_out_of_the_tree)
{
	AUTO_SCRATCH struct scratch scratch =
		trees(arena, "mkdir a/d outside; echo >a/d/f; echo >a/z; echo secret >outside/z");
	const struct copy copy = {.goes_on = true, .skip = move_away, .context = &scratch};

	assert_fails_with(copy_a_to_b(&scratch, copy, err), "moved");
	shell(&scratch, "[ ! -e b/z ]");
}

TEST(holes_and_hard_links_cost_nothing)
{
	AUTO_SCRATCH struct scratch scratch =
		trees(arena, "truncate -s 5M a/s; echo x >>a/s; truncate -s 9M a/s a/empty;"
			     "head -c 600k /dev/urandom >a/f; ln a/f a/g");

	assert_succeeds(copy_a_to_b(&scratch, (struct copy){.byte_limit = MIB}, err));
	shell(&scratch, "diff -r a b; [ $(du -sk b | cut -f1) -lt 1024 ]; echo >b/f");
	assert_fails_with(copy_a_to_b(&scratch, (struct copy){.byte_limit = KIB}, err),
			  "f: more than 1 KiB");
}

TEST(a_hole_is_kept_beside_a_block_of_attributes)
{
	AUTO_SCRATCH struct scratch scratch = trees(arena, "truncate -s 4000 a/f");
	AUTO_CLOSE int file = openat(scratch.dir, "a/f", O_RDONLY);

	if (fsetxattr(file, "user.large", (char[1000]){0}, 1000, 0) < 0)
		skip();
	assert_succeeds(copy_a_to_b(&scratch, (struct copy){.byte_limit = KIB}, err));
	shell(&scratch, "cmp a/f b/f");
}

static nlink_t most_links;

/* Takes the C library's place. */
int linkat(int fromfd, const char *from, int tofd, const char *to, int flags)
{
	struct stat status;

	if (most_links && fstatat(fromfd, from, &status, 0) == 0 && status.st_nlink >= most_links)
		return errno = EMLINK, -1;
	return (int)syscall(SYS_linkat, fromfd, from, tofd, to, flags);
}

TEST(names_past_the_most_links_share_further_copies)
{
	AUTO_SCRATCH struct scratch scratch =
		trees(arena, "echo >a/0; for i in 1 2 3 4 5 6 7 8; do ln a/0 a/$i; done");

	most_links = 3;
	assert_succeeds(copy_a_to_b(&scratch, (struct copy){COPY_LAYER}, err));
	most_links = 0;
	shell(&scratch, "[ \"$(stat -c %h b/* | xargs)\" = '3 3 3 3 3 3 3 3 3' ]");
}

static bool lacks_holes;

/* Takes the C library's place. */
int ftruncate(int fd, off_t length)
{
	return (int)(lacks_holes && length ? syscall(SYS_fallocate, fd, 0, (off_t)0, length)
					   : syscall(SYS_ftruncate, fd, length));
}

TEST(holes_that_must_be_filled_are_surplus)
{
	AUTO_SCRATCH struct scratch scratch =
		trees(arena, "truncate -s 600k a/1 a/2; head -c 2M /dev/urandom >a/whole");
	const struct copy copy = {.goes_on = true, .surplus_limit = MIB};
	int result;

	lacks_holes = true;
	result = copy_a_to_b(&scratch, copy, err);
	lacks_holes = false;
	assert_fails_with(result, "2: it cannot have holes there");
	shell(&scratch, "cmp a/1 b/1; cmp a/whole b/whole; [ ! -e b/2 ]");
}

TEST(what_a_file_grows_by_is_surplus)
{
	AUTO_SCRATCH struct scratch scratch = trees(arena, ":");
	struct copy copy = {.owner = OWNER_CALLER, .byte_limit = 4 * MIB, .surplus_limit = MIB};
	AUTO_CLOSE int endless = open("/dev/zero", O_RDONLY);

	assert_fails_with(copy_as(&copy, endless, scratch.dir, "f", err), "it grows");
}

TEST(a_file_is_replaced_whole_or_not_at_all)
{
	AUTO_SCRATCH struct scratch scratch = trees(
		arena,
		"head -c 64k /dev/urandom >a/f; chmod 755 a/f; echo old >b/f; chmod 4640 b/f");
	struct rlimit before;
	int result;

	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &before);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, before.rlim_max});
	result = copy_a_to_b(&scratch, (struct copy){COPY_PLAIN}, err);
	setrlimit(RLIMIT_FSIZE, &before);
	assert_fails_with(result, "f: write");
	shell(&scratch, "[ $(ls -A b) = f ]; [ $(cat b/f) = old ]");
	assert_succeeds(copy_a_to_b(&scratch, (struct copy){COPY_PLAIN}, err));
	shell(&scratch, "cmp a/f b/f; [ $(stat -c %a b/f) = 640 ]");
}

TEST(a_plain_copy_keeps_only_links_that_stay_inside)
{
	AUTO_SCRATCH struct scratch scratch = trees(
		arena,
		"mkdir a/d; cd a; ln -s d/x in; ln -s ./../in d/up; ln -s .. d/top; mkfifo p;"
		"ln -s /etc absolute; ln -s .. parent; ln -s ../.. d/far; ln -s d/top/.. chain;"
		"ln -P d/top hard");

	assert_succeeds(copy_a_to_b(&scratch, (struct copy){COPY_PLAIN}, err));
	shell(&scratch, "[ \"$(find b ! -type d | sort | xargs)\" = 'b/d/top b/d/up b/in' ]");
}

RUN_TESTS(cmocka_unit_test(a_mirror_makes_the_trees_equal),
	  cmocka_unit_test(a_mirror_touches_only_what_changed),
	  cmocka_unit_test(a_mirror_keeps_extended_attributes_but_not_overlays),
	  cmocka_unit_test(a_deep_tree_takes_few_descriptors),
	  cmocka_unit_test(a_directory_that_is_moved_does_not_lead_out_of_the_tree),
	  cmocka_unit_test(holes_and_hard_links_cost_nothing),
	  cmocka_unit_test(a_hole_is_kept_beside_a_block_of_attributes),
	  cmocka_unit_test(names_past_the_most_links_share_further_copies),
	  cmocka_unit_test(holes_that_must_be_filled_are_surplus),
	  cmocka_unit_test(what_a_file_grows_by_is_surplus),
	  cmocka_unit_test(a_file_is_replaced_whole_or_not_at_all),
	  cmocka_unit_test(a_plain_copy_keeps_only_links_that_stay_inside))
