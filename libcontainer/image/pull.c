#include "image/pull.h"

#include <stdio.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/inroot.h"
#include "base/procfs.h"
#include "base/sha256.h"
#include "copy/below.h"
#include "ids/user_namespace.h"
#include "image/manifest.h"
#include "image/registry.h"
#include "image/stock.h"
#include "policy/policy.h"
#include "rootfs/mountfd.h"
#include "state/lease.h"

/* In the draft. */
#define SOURCE "source"
#define INFLATED "inflated"
#define FETCHED "fetched"
#define TREE "tree"

#define LAYERS_AS_THEY_ARE "--dest-oci-accept-uncompressed-layers"
#define LAYERS_AS_GZIP "--dest-compress-format=gzip --dest-compress-level=1"

struct pull {
	const struct draft *draft;
	const struct pull_order *order;
	struct arena *arena;
	const char *skopeo, *umoci;
	uint64_t limit;
	int users;
	const char *layout; /* its name in FETCHED */
	const char *stamp;
	struct image image;
};

static const char *in_draft(const struct pull *pull, const char *name)
{
	return arena_printf(pull->arena, "%s/%s", pull->draft->path, name);
}

static struct id_mappings map_ids(struct arena *arena, uint32_t first, uint32_t first_large,
				  uint32_t large_ids)
{
	struct id_mappings mappings = {0};

	*list_add(arena, &mappings) = (struct id_mapping){0, first, RANGE_SIZE};
	if (large_ids)
		*list_add(arena, &mappings) =
			(struct id_mapping){RANGE_SIZE, first_large, large_ids};
	return mappings;
}

/* The tools get the ids that a container would. The draft holds their lease. */
static int make_user_namespace(const struct pull *pull, struct error *err)
{
	const struct host *host = pull->draft->shelf->host;
	struct id_pool pool;
	const struct lease_request request = {host_shared_directory(host), &pool, pull->draft->path,
					      pull->draft->dir};
	AUTO_CLOSE int proc = procfs_open(err);
	struct id_range range;
	struct id_maps maps;

	if (proc < 0 || id_pool_load(&pool, err) < 0 || lease_take(&request, &range, err) < 0)
		return -1;
	maps.uids =
		map_ids(pull->arena, range.first_uid, pool.large_start.first_uid, pool.large_ids);
	maps.gids =
		map_ids(pull->arena, range.first_gid, pool.large_start.first_gid, pool.large_ids);
	return user_namespace_make_for(host, proc, &maps, range.first_uid, err);
}

/* Whether a tool can be shown the file with its owners' rights. */
static bool can_be_shown(const struct pull *pull, int fd)
{
	AUTO_CLOSE int tree = pull->users < 0 ? -1 : mountfd_clone(fd, REACH_TOP);

	return pull->users < 0 || (tree >= 0 && mountfd_idmap(tree, REACH_TOP, pull->users) == 0);
}

static int prepare(struct pull *pull, struct error *err)
{
	static const char *const directories[] = {INFLATED, FETCHED, TREE, TREE "/" SHELF_FILES,
						  TREE "/" STOCK_PINS};
	const struct shelf *shelf = pull->draft->shelf;
	struct settings settings;

	if (!(pull->skopeo = tool_find(pull->arena, "skopeo", err)) ||
	    !(pull->umoci = tool_find(pull->arena, "umoci", err)) ||
	    settings_load(pull->arena, &settings, err) < 0 ||
	    (shelf->host->privileged && (pull->users = make_user_namespace(pull, err)) < 0))
		return -1;
	pull->limit = settings.image_store_bytes ? settings.image_store_bytes : INT64_MAX;
	if (!can_be_shown(pull, pull->draft->dir))
		return fail_code(err, EOPNOTSUPP,
				 "%s is on a file system that cannot be idmapped; mount one there "
				 "that can, such as ext4, XFS or Btrfs",
				 shelf->path);
	for (size_t i = 0; i < ARRAY_SIZE(directories); i++)
		if (mkdirat(pull->draft->dir, directories[i], 0700) < 0)
			return fail_errno(err, "mkdir %s", in_draft(pull, directories[i]));
	return 0;
}

static struct tool make_tool(const struct pull *pull, const char *program, const char *output,
			     const char *progress)
{
	return (struct tool){
		.host = pull->draft->shelf->host,
		.users = pull->users,
		.program = program,
		.output = in_draft(pull, output),
		.limit = pull->limit,
		.progress = pull->order->shows_progress && isatty(STDERR_FILENO) ? progress : NULL,
	};
}

/* Copies an image into the layout that is to be unpacked. */
static int copy_image(const struct pull *pull, struct tool *skopeo, const char *options,
		      const char *source, struct error *err)
{
	struct arena *arena = pull->arena;

	skopeo->args = text_split(
		arena,
		arena_printf(arena, "skopeo --tmpdir=" TOOL_OUTPUT " copy --quiet %s", options),
		" ");
	strings_add(arena, &skopeo->args, "--remove-signatures");
	if (pull->order->reference->is_loopback)
		strings_add(arena, &skopeo->args, "--src-tls-verify=false");
	strings_add(arena, &skopeo->args, source);
	strings_add(arena, &skopeo->args,
		    arena_printf(arena, "oci:" TOOL_OUTPUT "/%s:image", pull->layout));
	return tool_run(skopeo, NULL, err) < 0 ? -1 : 0;
}

/* A registry's stamp is the digest of what it answers for the name. */
static int ask_registry(struct pull *pull, struct tool *skopeo, struct error *err)
{
	const struct reference *reference = pull->order->reference;
	struct text manifest = {.arena = pull->arena};

	skopeo->args = text_split(pull->arena, "skopeo inspect --raw", " ");
	if (reference->is_loopback)
		strings_add(pull->arena, &skopeo->args, "--tls-verify=false");
	strings_add(pull->arena, &skopeo->args, reference->name);
	if (tool_run(skopeo, &manifest, err) < 0)
		return -1;
	pull->stamp = sha256_hex(pull->arena, text_string(&manifest), manifest.length);
	return 0;
}

/* Returns 0, and holds the image, where the name has not moved. */
static int fetch_from_registry(struct pull *pull, struct error *err)
{
	const struct reference *reference = pull->order->reference;
	const struct shelf *shelf = pull->draft->shelf;
	struct tool skopeo = make_tool(pull, pull->skopeo, FETCHED, "fetching the image");
	struct image_name known;

	if (registry_equip(&skopeo, reference->registry, err) < 0 ||
	    ask_registry(pull, &skopeo, err) < 0)
		return -1;
	if (shelf_find_name(shelf, reference->name, &known) &&
	    text_equal(known.stamp, pull->stamp) &&
	    shelf_hold(shelf, known.digits, &pull->image, err) == 0)
		return 0;
	return copy_image(pull, &skopeo, LAYERS_AS_THEY_ARE, reference->name, err);
}

/* The path to show skopeo: the source's own, or that of a copy. */
static const char *provide_source(const struct pull *pull, struct error *err)
{
	const char *path = pull->order->reference->path;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
	struct copy copy = {COPY_PLAIN, OWNER_CALLER};
	int64_t room;

	if (fd < 0) {
		error_set_errno(err, "open %s", path);
		return NULL;
	}
	if (pull->order->source.stamp && can_be_shown(pull, fd))
		return path;
	room = tool_room_on_disk(pull->draft->path, err);
	copy.byte_limit = (uint64_t)room < pull->limit ? (uint64_t)room : pull->limit;
	if (room < 0 || copy_as(&copy, fd, pull->draft->dir, SOURCE, err) < 0) {
		error_prefix(err, "copy it into the store");
		return NULL;
	}
	return in_draft(pull, SOURCE);
}

/* Debian 12's skopeo misreads an archive that gzip has compressed. */
static int inflate_source(const struct pull *pull, const char **path, struct error *err)
{
	struct tool shell = make_tool(pull, "/bin/sh", INFLATED, "decompressing the image");
	AUTO_CLOSE int fd = open(*path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char magic[2];

	if (read(fd, magic, sizeof(magic)) != sizeof(magic) || memcmp(magic, "\x1f\x8b", 2) != 0)
		return 0;
	shell.input = *path;
	shell.args = text_split(pull->arena,
				"sh|-c|exec gzip -d <" TOOL_INPUT " >" TOOL_OUTPUT "/archive", "|");
	*path = in_draft(pull, INFLATED "/archive");
	if (tool_run(&shell, NULL, err) < 0)
		return -1;

	/* Host root is about to follow that path. */
	fd_replace(&fd, below_open_readable(pull->draft->dir, INFLATED "/archive", err));
	return fd < 0 ? -1 : 0;
}

/* An archive that is not of the first kind may be of the next. */
static int fetch_from_path(struct pull *pull, struct error *err)
{
	const struct strings *transports = &pull->order->source.transports;
	struct tool skopeo = make_tool(pull, pull->skopeo, FETCHED, "reading the image");
	struct text complaints = {.arena = pull->arena};

	pull->stamp = pull->order->source.stamp;
	skopeo.input = provide_source(pull, err);
	if (!skopeo.input || inflate_source(pull, &skopeo.input, err) < 0)
		return -1;
	FOR_EACH(transport, transports) {
		const char *source = arena_printf(pull->arena, "%s:" TOOL_INPUT "%s", *transport,
						  pull->order->reference->selector);

		/* skopeo calls Docker's plain layers gzip, even if it leaves them plain. */
		const char *layers = text_equal(*transport, "docker-archive") ? LAYERS_AS_GZIP
									      : LAYERS_AS_THEY_ARE;

		if (copy_image(pull, &skopeo, layers, source, err) == 0)
			return 0;
		if (err->code != EIO || transports->count == 1)
			return -1;
		text_printf(&complaints, "; as %s: %s", *transport, err->text);
	}
	return fail(err, "it is no archive of an image%s", complaints.data);
}

/* umoci reads no zstd. The image has passed the host's policy on signatures already. */
static int recompress(struct pull *pull, struct error *err)
{
	struct tool skopeo = make_tool(pull, pull->skopeo, FETCHED, "converting the image");

	pull->layout = "gzip";
	return copy_image(pull, &skopeo, "--insecure-policy " LAYERS_AS_GZIP,
			  "oci:" TOOL_OUTPUT "/layout:image", err);
}

static int unpack(struct pull *pull, int tree, struct error *err)
{
	struct tool umoci =
		make_tool(pull, pull->umoci, TREE "/" SHELF_FILES, "unpacking the image");
	AUTO_CLOSE int root = -1;
	int64_t bytes;

	umoci.input = in_draft(pull, FETCHED);
	umoci.args = text_split(pull->arena, "umoci --log=error raw unpack --image", " ");
	strings_add(pull->arena, &umoci.args,
		    arena_printf(pull->arena, TOOL_INPUT "/%s:image", pull->layout));
	if (pull->users < 0)
		strings_add(pull->arena, &umoci.args, "--rootless");
	strings_add(pull->arena, &umoci.args, TOOL_OUTPUT "/rootfs");
	bytes = tool_run(&umoci, NULL, err);
	if (bytes < 0)
		return -1;
	pull->image.bytes = (uint64_t)bytes;
	root = open_resolving(tree, SHELF_ROOTFS, O_PATH | O_DIRECTORY, 0, RESOLVE_NO_SYMLINKS);
	if (root < 0)
		return fail_errno(err, "open its root directory");
	if (account_find(pull->arena, root, pull->image.user, &pull->image.account, err) < 0)
		return fail_context(err, "its user");
	if (shelf_write_record(pull->arena, tree, &pull->image, err) < 0)
		return -1;
	return syncfs(tree) < 0 ? fail_errno(err, "write it to disk") : 0;
}

/* Another name may have led to the same image, even while this one was unpacked. */
static int store(struct pull *pull, struct error *err)
{
	const struct shelf *shelf = pull->draft->shelf;
	AUTO_CLOSE int layout = open_resolving(pull->draft->dir, FETCHED "/layout",
					       O_PATH | O_DIRECTORY, 0, RESOLVE_NO_SYMLINKS);
	AUTO_CLOSE int tree = openat(pull->draft->dir, TREE, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO_CLOSE int lock = -1;
	const char *digits;
	bool has_zstd;

	if (layout < 0 || tree < 0)
		return fail_errno(err, "open what was fetched");
	if (manifest_read_image(pull->arena, layout, &pull->image, &has_zstd, err) < 0)
		return -1;
	digits = pull->image.digest + strlen(DIGEST_PREFIX);
	if (shelf_hold(shelf, digits, &pull->image, err) == 0)
		return 0;
	if (err->code != IMAGE_UNKNOWN || (has_zstd && recompress(pull, err) < 0) ||
	    unpack(pull, tree, err) < 0)
		return -1;
	lock = shelf_lock(shelf, err);
	if (lock < 0)
		return -1;
	if (faccessat(shelf->dir, shelf_tree(shelf, digits), F_OK, 0) < 0) {
		if (stock_make_room(pull->draft, pull->image.bytes, pull->limit, err) < 0)
			return -1;
		if (renameat(pull->draft->dir, TREE, shelf->dir, shelf_tree(shelf, digits)) < 0)
			return fail_errno(err, "put it into %s", shelf->path);
	}
	return shelf_hold(shelf, digits, &pull->image, err);
}

/* A pipe's name says nothing about what comes out of it next. */
static int name(const struct pull *pull, struct error *err)
{
	const struct shelf *shelf = pull->draft->shelf;
	const struct image_name entry = {pull->order->reference->name,
					 pull->image.digest + strlen(DIGEST_PREFIX), pull->stamp};
	AUTO_CLOSE int lock = shelf_lock(shelf, err);

	if (lock < 0)
		return -1;
	return pull->stamp ? shelf_set_name(shelf, &entry, err) : 0;
}

int pull_image(const struct draft *draft, const struct pull_order *order, struct image *image,
	       struct error *err)
{
	struct pull pull = {draft,
			    order,
			    draft->shelf->arena,
			    .users = -1,
			    .layout = "layout",
			    .image = IMAGE_NONE};
	bool is_local = order->reference->kind == REFERENCE_LOCAL;
	bool failed = prepare(&pull, err) < 0 ||
		      (is_local ? fetch_from_path : fetch_from_registry)(&pull, err) < 0 ||
		      (pull.image.hold < 0 && store(&pull, err) < 0) || name(&pull, err) < 0;

	fd_close(&pull.users);
	if (failed) {
		fd_close(&pull.image.hold);
		return -1;
	}
	*image = pull.image;
	return 0;
}
