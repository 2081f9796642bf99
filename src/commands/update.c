#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/number.h"
#include "cgroup/rdt.h"
#include "commands/command.h"

/* The flags that set one number each, in the order of `update_flags` and `numbers`. */
enum {
	BLKIO_WEIGHT,
	CPU_PERIOD,
	CPU_QUOTA,
	CPU_BURST,
	CPU_SHARE,
	CPU_RT_PERIOD,
	CPU_RT_RUNTIME,
	CPU_IDLE,
	MEMORY,
	MEMORY_RESERVATION,
	MEMORY_SWAP,
	PIDS_LIMIT,
	NUMBER_FLAGS,
};

struct update_options {
	const char *numbers[NUMBER_FLAGS];
	const char *file, *cpus, *mems, *kernel_memory;
	struct intel_rdt rdt;
};

#define TEXT(member) FLAG_TEXT, offsetof(struct update_options, member)
#define NUMBER(index, name, value, help) [index] = {name, 0, TEXT(numbers[index]), value, help}

static const struct flag update_flags[] = {
	NUMBER(BLKIO_WEIGHT, "blkio-weight", "N", "the weight of block I/O, 10 to 1000"),
	NUMBER(CPU_PERIOD, "cpu-period", "USEC", "the period of the CPU quota"),
	NUMBER(CPU_QUOTA, "cpu-quota", "USEC", "CPU time in each period; -1 for no limit"),
	NUMBER(CPU_BURST, "cpu-burst", "USEC", "unused quota that may be saved up"),
	NUMBER(CPU_SHARE, "cpu-share", "N", "the weight against other containers' use of CPUs"),
	NUMBER(CPU_RT_PERIOD, "cpu-rt-period", "USEC", "the period of the real-time budget"),
	NUMBER(CPU_RT_RUNTIME, "cpu-rt-runtime", "USEC", "real-time CPU time in each period"),
	NUMBER(CPU_IDLE, "cpu-idle", "0|1", "whether it runs only on CPUs that would be idle"),
	NUMBER(MEMORY, "memory", "SIZE", "the memory limit; -1 for none"),
	NUMBER(MEMORY_RESERVATION, "memory-reservation", "SIZE", "memory that is reclaimed last"),
	NUMBER(MEMORY_SWAP, "memory-swap", "SIZE", "the limit on memory plus swap; -1 for none"),
	NUMBER(PIDS_LIMIT, "pids-limit", "N", "the most processes and threads; -1 for no limit"),
	{"cpuset-cpus", 0, TEXT(cpus), "LIST", "the CPUs to run on, such as 0-3,7"},
	{"cpuset-mems", 0, TEXT(mems), "LIST", "the memory nodes to use"},
	{"l3-cache-schema", 0, TEXT(rdt.l3_cache_schema), "TEXT", "Intel RDT's L3 cache schema"},
	{"mem-bw-schema", 0, TEXT(rdt.mem_bw_schema), "TEXT",
	 "Intel RDT's memory bandwidth schema"},
	{"resources", 'r', TEXT(file), "FILE", "read the limits as JSON instead; - is stdin"},
	{"kernel-memory", 0, TEXT(kernel_memory)},
	{"kernel-memory-tcp", 0, TEXT(kernel_memory)},
	{0},
};

/* Where each goes in the JSON of --resources, which then checks the range of both. */
static const struct {
	const char *object, *key;
} numbers[NUMBER_FLAGS] = {
	[BLKIO_WEIGHT] = {"blockIO", "weight"},
	[CPU_PERIOD] = {"cpu", "period"},
	[CPU_QUOTA] = {"cpu", "quota"},
	[CPU_BURST] = {"cpu", "burst"},
	[CPU_SHARE] = {"cpu", "shares"},
	[CPU_RT_PERIOD] = {"cpu", "realtimePeriod"},
	[CPU_RT_RUNTIME] = {"cpu", "realtimeRuntime"},
	[CPU_IDLE] = {"cpu", "idle"},
	[MEMORY] = {"memory", "limit"},
	[MEMORY_RESERVATION] = {"memory", "reservation"},
	[MEMORY_SWAP] = {"memory", "swap"},
	[PIDS_LIMIT] = {"pids", "limit"},
};

static int read_number(struct arena *arena, size_t index, const char *text,
		       struct resources *update, struct error *err)
{
	bool is_size = text_equal(numbers[index].object, "memory");
	struct json_writer out = {.text.arena = arena};
	int64_t number;
	uint64_t bytes;

	json_open_object(&out, NULL);
	json_open_object(&out, numbers[index].object);
	if (parse_i64(text, &number) && (!is_size || number >= -1))
		json_put_i64(&out, numbers[index].key, number);
	else if (is_size && parse_size(text, &bytes))
		json_put_u64(&out, numbers[index].key, bytes);
	else
		return fail(err, "expected %s", is_size ? "a size such as 256m" : "a whole number");
	json_close_object(&out);
	json_close_object(&out);
	return json_decode_text(arena, out.text.data, out.text.length, &resources_type, update,
				err);
}

static int read_flags(struct arena *arena, const struct update_options *options,
		      struct resources *update, struct error *err)
{
	for (size_t i = 0; i < NUMBER_FLAGS; i++) {
		const char *text = options->numbers[i];

		if (text && *text && read_number(arena, i, text, update, err) < 0)
			return fail_context(err, "invalid value for %s: \"%s\"",
					    update_flags[i].name, text);
	}
	update->cpu.cpus = options->cpus && *options->cpus ? options->cpus : NULL;
	update->cpu.mems = options->mems && *options->mems ? options->mems : NULL;
	if (options->kernel_memory)
		log_warning("kernel memory settings are ignored");
	return 0;
}

static int read_file(struct arena *arena, const char *path, struct resources *update,
		     struct error *err)
{
	struct text text = {.arena = arena};

	if (!text_equal(path, "-"))
		return json_decode_file(arena, AT_FDCWD, path, &resources_type, update, err);
	if (file_read_fd(STDIN_FILENO, JSON_MAX_BYTES, &text, err) < 0 ||
	    json_decode_text(arena, text_string(&text), text.length, &resources_type, update, err) <
		    0)
		return fail_context(err, "standard input");
	return 0;
}

static int run_update(struct invocation *call, struct error *err)
{
	const struct update_options *options = call->options;
	bool changes_rdt = options->rdt.l3_cache_schema || options->rdt.mem_bw_schema;
	AUTO_CONTAINER struct container container = CONTAINER_NONE;
	const struct rdt_groups *groups = &container.summary.cgroup.rdt;
	struct resources update = {0};

	if ((options->file ? read_file(call->arena, options->file, &update, err)
			   : read_flags(call->arena, options, &update, err)) < 0 ||
	    resources_validate(&update, err) < 0 ||
	    invocation_container(call, CONTAINER_CHANGE, &container, err) < 0)
		return -1;
	if (changes_rdt && !groups->control)
		return fail(err, "the container was created without intelRdt");
	if (changes_rdt && !groups->owned)
		return fail(err, "intelRdt: %s is a class that others may use, and is not changed",
			    groups->control);
	if (container_update(&container, &update, err) < 0)
		return -1;
	return changes_rdt ? rdt_update(call->arena, groups, &options->rdt, err) : 0;
}

const struct command update_command = {
	.name = "update",
	.arguments = "ID",
	.summary = "change a container's limits",
	.flags = update_flags,
	.options_size = sizeof(struct update_options),
	.least_args = 1,
	.most_args = 1,
	.run = run_update,
};
