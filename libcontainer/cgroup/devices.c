#include "cgroup/devices.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/fd.h"
#include "cgroup/control.h"

#define ALL_ACCESS (BPF_DEVCG_ACC_READ | BPF_DEVCG_ACC_WRITE | BPF_DEVCG_ACC_MKNOD)

static const struct named_value access_letters[] = {
	{"r", BPF_DEVCG_ACC_READ},
	{"w", BPF_DEVCG_ACC_WRITE},
	{"m", BPF_DEVCG_ACC_MKNOD},
	{0},
};

static const struct device_exception standard_devices[] = {
	{'c', DEVICE_ANY, DEVICE_ANY, BPF_DEVCG_ACC_MKNOD, true},
	{'b', DEVICE_ANY, DEVICE_ANY, BPF_DEVCG_ACC_MKNOD, true},
	{'c', 1, 3, ALL_ACCESS, true},		  /* null */
	{'c', 1, 5, ALL_ACCESS, true},		  /* zero */
	{'c', 1, 7, ALL_ACCESS, true},		  /* full */
	{'c', 1, 8, ALL_ACCESS, true},		  /* random */
	{'c', 1, 9, ALL_ACCESS, true},		  /* urandom */
	{'c', 5, 0, ALL_ACCESS, true},		  /* tty */
	{'c', 5, 2, ALL_ACCESS, true},		  /* ptmx */
	{'c', 136, DEVICE_ANY, ALL_ACCESS, true}, /* pts */
	{'c', 10, 200, ALL_ACCESS, true},	  /* net/tun */
};

static unsigned parse_access(const char *letters)
{
	unsigned access = 0;

	for (const struct named_value *letter = access_letters; letter->name; letter++)
		if (!letters || strstr(letters, letter->name))
			access |= (unsigned)letter->value;
	return access;
}

const char *device_access_text(struct arena *arena, unsigned access)
{
	struct text text = {.arena = arena};

	for (const struct named_value *letter = access_letters; letter->name; letter++)
		if (access & (unsigned)letter->value)
			text_add(&text, letter->name);
	return text_string(&text);
}

/* As v1 spells it: "c 136:* rwm". */
static const char *exception_text(struct arena *arena, const struct device_exception *exception)
{
	const char *major = arena_printf(arena, "%" PRId64, exception->major);
	const char *minor = arena_printf(arena, "%" PRId64, exception->minor);

	return arena_printf(arena, "%c %s:%s %s", exception->type,
			    exception->major == DEVICE_ANY ? "*" : major,
			    exception->minor == DEVICE_ANY ? "*" : minor,
			    device_access_text(arena, exception->access));
}

static bool covers(const struct device_exception *a, const struct device_exception *b)
{
	return a->type == b->type && (a->major == DEVICE_ANY || a->major == b->major) &&
	       (a->minor == DEVICE_ANY || a->minor == b->minor);
}

static bool overlaps(const struct device_exception *a, const struct device_exception *b)
{
	return a->type == b->type && a->access & b->access &&
	       (a->major == DEVICE_ANY || b->major == DEVICE_ANY || a->major == b->major) &&
	       (a->minor == DEVICE_ANY || b->minor == DEVICE_ANY || a->minor == b->minor);
}

static void add_exception(struct arena *arena, struct device_filter *filter,
			  const struct device_exception *rule)
{
	FOR_EACH(known, filter)
		if (covers(known, rule) && covers(rule, known)) {
			known->access |= rule->access;
			return;
		}
	if (rule->access)
		*list_add(arena, filter) = *rule;
}

static int take_back(struct arena *arena, struct device_filter *filter,
		     const struct device_exception *rule, struct error *err)
{
	size_t kept = 0;

	FOR_EACH(known, filter) {
		if (covers(rule, known))
			known->access &= ~rule->access;
		else if (overlaps(rule, known))
			return fail(err, "device rule \"%s\" cannot take back a part of \"%s\"",
				    exception_text(arena, rule), exception_text(arena, known));
		if (known->access)
			filter->items[kept++] = *known;
	}
	filter->count = kept;
	return 0;
}

static int add_rule(struct arena *arena, struct device_filter *filter, bool allow,
		    const struct device_exception *rule, struct error *err)
{
	if (allow == filter->allow_by_default)
		return take_back(arena, filter, rule, err);
	add_exception(arena, filter, rule);
	return 0;
}

static int add_config_rule(struct arena *arena, struct device_filter *filter,
			   const struct device_rule *rule, struct error *err)
{
	bool any_type = rule->type != 'c' && rule->type != 'b';
	struct device_exception devices = {
		.major = rule->major.set ? rule->major.value : DEVICE_ANY,
		.minor = rule->minor.set ? rule->minor.value : DEVICE_ANY,
		.access = parse_access(rule->access),
	};

	if (any_type && devices.major == DEVICE_ANY && devices.minor == DEVICE_ANY &&
	    devices.access == ALL_ACCESS) {
		*filter = (struct device_filter){.allow_by_default = rule->allow};
		return 0;
	}

	/* To v1, the type "a" means everything, whatever numbers and access follow it. */
	for (const char *type = "cb"; *type; type++) {
		devices.type = *type;
		if ((any_type || rule->type == *type) &&
		    add_rule(arena, filter, rule->allow, &devices, err) < 0)
			return -1;
	}
	return 0;
}

int device_filter_plan(struct arena *arena, const struct device_rules *rules,
		       struct device_filter *filter, struct error *err)
{
	*filter = (struct device_filter){0};
	FOR_EACH(rule, rules)
		if (add_config_rule(arena, filter, rule, err) < 0)
			return -1;
	for (size_t i = 0; i < ARRAY_SIZE(standard_devices); i++) {
		const struct device_exception *rule = &standard_devices[i];

		/* A device that the config denies by name cannot be made either. */
		if (filter->allow_by_default && rule->major == DEVICE_ANY)
			continue;
		if (add_rule(arena, filter, true, rule, err) < 0)
			return -1;
	}
	return 0;
}

struct bpf_code device_filter_compile(struct arena *arena, const struct device_filter *filter)
{
	enum { CONTEXT = BPF_REG_1, TYPE, ACCESS, MAJOR, MINOR };
	struct bpf_code code = {.arena = arena};

	bpf_load(&code, BPF_W, TYPE, CONTEXT, offsetof(struct bpf_cgroup_dev_ctx, access_type));
	bpf_copy(&code, ACCESS, TYPE);
	bpf_compute(&code, BPF_AND, TYPE, 0xffff);
	bpf_compute(&code, BPF_RSH, ACCESS, 16);
	bpf_load(&code, BPF_W, MAJOR, CONTEXT, offsetof(struct bpf_cgroup_dev_ctx, major));
	bpf_load(&code, BPF_W, MINOR, CONTEXT, offsetof(struct bpf_cgroup_dev_ctx, minor));
	FOR_EACH(exception, filter) {
		struct bpf_label next = {0};

		if (exception->minor != DEVICE_ANY)
			bpf_jump_if(&code, MINOR, BPF_JNE, (uint32_t)exception->minor, &next);
		if (exception->major != DEVICE_ANY)
			bpf_jump_if(&code, MAJOR, BPF_JNE, (uint32_t)exception->major, &next);
		bpf_jump_if(&code, TYPE, BPF_JNE,
			    exception->type == 'c' ? BPF_DEVCG_DEV_CHAR : BPF_DEVCG_DEV_BLOCK,
			    &next);

		/* An exception denies if it names any access that is asked, and allows if all. */
		if (exception->access != ALL_ACCESS) {
			bool denies = filter->allow_by_default;

			bpf_copy(&code, BPF_REG_0, ACCESS);
			bpf_compute(&code, BPF_AND, BPF_REG_0,
				    denies ? exception->access : ~exception->access);
			bpf_jump_if(&code, BPF_REG_0, denies ? BPF_JEQ : BPF_JNE, 0, &next);
		}
		bpf_return(&code, !filter->allow_by_default);
		bpf_place(&code, &next);
	}
	bpf_return(&code, filter->allow_by_default);
	return code;
}

static int apply_v2(struct arena *arena, const char *directory, const struct device_filter *filter,
		    struct error *err)
{
	struct bpf_code code = device_filter_compile(arena, filter);
	AUTO_CLOSE int program = bpf_program_load(&code, BPF_PROG_TYPE_CGROUP_DEVICE,
						  BPF_CGROUP_DEVICE, "redoubt_devices", err);
	AUTO_CLOSE int cgroup = program < 0 ? -1 : control_open(directory, ".", O_DIRECTORY, err);

	return cgroup < 0 ? -1 : bpf_program_attach(program, cgroup, BPF_CGROUP_DEVICE, err);
}

static int apply_v1(struct arena *arena, const char *directory, const struct device_filter *filter,
		    struct error *err)
{
	const char *file = filter->allow_by_default ? "devices.deny" : "devices.allow";
	AUTO_CLOSE int fd = -1;

	if (!filter->allow_by_default && control_write(directory, "devices.deny", "a", err) < 0)
		return -1;
	fd = control_open(directory, file, O_WRONLY, err);
	if (fd < 0)
		return -1;
	FOR_EACH(exception, filter) {
		const char *line = exception_text(arena, exception);

		/* EPERM: the parent cgroup lacks that device, so nobody here can have it. */
		if (write(fd, line, strlen(line)) < 0 && !(errno == EPERM && exception->standard))
			return fail_errno(err, "write \"%s\" to %s/%s", line, directory, file);
	}
	return 0;
}

int device_filter_apply(struct arena *arena, const struct cgroup *cgroup,
			const struct device_filter *filter, struct error *err)
{
	const struct cgroup_directory *unified = cgroup_directory(cgroup, NULL);
	const struct cgroup_directory *directory = cgroup_directory(cgroup, "devices") ?: unified;

	/* At a reload systemd resets v1's list, but leaves a program that is not its own. */
	if (cgroup->unit.name && unified)
		directory = unified;
	if (filter->allow_by_default && !filter->count)
		return 0;
	if (!directory)
		return cgroup->rootless ? 0
					: fail(err, "cannot restrict devices: the host has neither "
						    "a devices cgroup nor cgroup v2");
	if ((directory->controllers ? apply_v1 : apply_v2)(arena, directory->path, filter, err) ==
	    0)
		return 0;
	if (cgroup->rootless && (err->code == EPERM || err->code == EACCES))
		return 0;
	return fail_context(err, "cannot restrict devices");
}
