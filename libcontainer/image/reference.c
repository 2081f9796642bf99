#include "image/reference.h"

#include <arpa/inet.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"

#define REGISTRY_PREFIX "docker://"
#define REGISTRY_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-/:@[]"

static const char *const local_transports[] = {"oci", "oci-archive", "docker-archive"};

bool digest_has_digits(const char *text, size_t least)
{
	size_t digits = strspn(text, "0123456789abcdef");

	return !text[digits] && digits >= least && digits <= DIGEST_DIGITS;
}

static bool is_loopback(struct arena *arena, const char *registry)
{
	const char *host = arena_copy(arena, registry, strcspn(registry, ":"));
	struct in_addr address;

	return text_equal(host, "localhost") || text_after(registry, "[::1]") ||
	       (inet_pton(AF_INET, host, &address) == 1 &&
		ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

/* As for Docker, a first part is a host only if it could be no user's name on Docker's own. */
static int parse_registry(struct arena *arena, const char *rest, struct reference *reference,
			  struct error *err)
{
	const char *first = arena_copy(arena, rest, strcspn(rest, "/"));
	bool has_host =
		strchr(rest, '/') && (strpbrk(first, ".:") || text_equal(first, "localhost"));
	const char *tag = strchr(path_name(rest), ':');
	const char *digest = strchr(path_name(rest), '@');

	if (strchr(first, '@') && has_host)
		return fail(err, "a reference takes no credentials; give them to `skopeo login`");
	if (!*path_name(rest) || rest[strspn(rest, REGISTRY_CHARACTERS)])
		return fail(err, "expected " REGISTRY_PREFIX "HOST/NAME[:TAG]");

	/* The digest decides, and skopeo refuses a tag beside it. */
	if (tag && digest && tag < digest)
		rest = arena_printf(arena, "%.*s%s", (int)(tag - rest), rest, digest);
	reference->kind = REFERENCE_REGISTRY;
	reference->name = arena_printf(arena, REGISTRY_PREFIX "%s%s", rest, tag ? "" : ":latest");
	reference->registry = has_host ? first : "docker.io";
	reference->is_loopback = is_loopback(arena, reference->registry);
	return 0;
}

/* The longest beginning that names a file, since a path may have colons too. */
static size_t path_length(struct arena *arena, const char *text)
{
	char *path = arena_strdup(arena, text);
	char *colon;

	while (access(path, F_OK) < 0) {
		colon = strrchr(path, ':');
		if (!colon)
			return strlen(text);
		*colon = '\0';
	}
	return strlen(path);
}

static int parse_local(struct arena *arena, const char *text, struct reference *reference,
		       struct error *err)
{
	size_t length = path_length(arena, text);
	const char *path = arena_copy(arena, text, length);
	char found[PATH_MAX];

	if (!length)
		return fail(err, "the image's path is empty");
	if (realpath(path, found))
		reference->path = arena_strdup(arena, found);
	else if (getcwd(found, sizeof(found)))
		reference->path = path_absolute(arena, found, path);
	else
		return fail_errno(err, "find the working directory");
	reference->kind = REFERENCE_LOCAL;
	reference->selector = text + length;
	reference->name = arena_printf(arena, "%s%s", reference->path, reference->selector);
	return 0;
}

int reference_parse(struct arena *arena, const char *text, struct reference *reference,
		    struct error *err)
{
	const char *digits = text_after(text, DIGEST_PREFIX);

	*reference = (struct reference){REFERENCE_STORED, .name = digits ? digits : text};
	if (strlen(text) >= PATH_MAX)
		return fail_code(err, ENAMETOOLONG, "the reference is too long");
	if (digest_has_digits(reference->name, DIGEST_LEAST_DIGITS) &&
	    (digits || access(text, F_OK) < 0))
		return 0;
	if (digits)
		return fail(err, "a digest has %d to %d hexadecimal digits", DIGEST_LEAST_DIGITS,
			    DIGEST_DIGITS);
	if (text_after(text, REGISTRY_PREFIX))
		return parse_registry(arena, text + strlen(REGISTRY_PREFIX), reference, err);
	for (size_t i = 0; i < ARRAY_SIZE(local_transports); i++) {
		const char *rest = text_after(text, local_transports[i]);

		if (rest && *rest == ':') {
			reference->transport = local_transports[i];
			return parse_local(arena, rest + 1, reference, err);
		}
	}
	if (strstr(text, "://"))
		return fail(err, "an image in a registry is written " REGISTRY_PREFIX "HOST/NAME");
	if (text_after(text, "docker-daemon:") || text_after(text, "containers-storage:"))
		return fail(err,
			    "an engine's images cannot be read; give the file of `docker save`");
	return parse_local(arena, text, reference, err);
}

/* A layout's index names all else by its contents. */
int reference_examine(struct arena *arena, const struct reference *reference,
		      struct local_source *source, struct error *err)
{
	const char *transports = reference->transport;
	struct stat status;

	if (stat(reference->path, &status) < 0)
		return errno == ENOENT && !transports
			       ? fail_code(err, ENOENT,
					   "no such file or directory; an image in a registry is "
					   "written " REGISTRY_PREFIX "HOST/NAME")
			       : fail_errno(err, "open %s", reference->path);
	if (!transports)
		transports = S_ISDIR(status.st_mode) ? "oci" : "docker-archive oci-archive";
	if (text_equal(transports, "oci") != S_ISDIR(status.st_mode))
		return fail(err, "%s: needs a %s", transports,
			    S_ISDIR(status.st_mode) ? "file" : "directory");
	if (S_ISDIR(status.st_mode) &&
	    stat(arena_printf(arena, "%s/index.json", reference->path), &status) < 0)
		return errno == ENOENT
			       ? fail(err, "the directory has no index.json, so it is no OCI "
					   "layout; a root file system goes with --rootfs")
			       : fail_errno(err, "open index.json");
	*source = (struct local_source){.transports = text_split(arena, transports, " ")};
	if (S_ISREG(status.st_mode))
		source->stamp =
			arena_printf(arena, "%ju %jd %jd.%09ld", (uintmax_t)status.st_ino,
				     (intmax_t)status.st_size, (intmax_t)status.st_ctim.tv_sec,
				     status.st_ctim.tv_nsec);
	return 0;
}
