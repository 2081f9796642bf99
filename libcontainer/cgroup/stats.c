#include "cgroup/stats.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "cgroup/control.h"

struct stats_report {
	struct arena *arena;
	struct json_writer *out;
	const struct cgroup *cgroup;
	bool v2;
};

/* A file whose name begins with its controller's; "" where the host has none such. */
static const char *read_text(const struct stats_report *report, const char *file)
{
	const char *controller = arena_copy(report->arena, file, strcspn(file, "."));
	const struct cgroup_directory *directory = cgroup_directory(report->cgroup, controller);
	struct error ignored;

	return (directory ? control_read(report->arena, directory->path, file, &ignored) : NULL)
		       ?: "";
}

static uint64_t number_in(const char *text, const char *key)
{
	uint64_t number;

	return control_parse_number(text, key, &number) ? number : 0;
}

static uint64_t read_number(const struct stats_report *report, const char *prefix,
			    const char *suffix, const char *key)
{
	return number_in(read_text(report, arena_printf(report->arena, "%s.%s", prefix, suffix)),
			 key);
}

static void put_unless_zero(const struct stats_report *report, const char *key, uint64_t value)
{
	if (value)
		json_put_u64(report->out, key, value);
}

/* A number with a fraction, which may go into JSON as it is. */
static bool is_decimal(const char *text)
{
	size_t whole = strspn(text, "0123456789");

	return whole && text[whole] == '.' && text[whole + 1] &&
	       !text[whole + 1 + strspn(text + whole + 1, "0123456789")];
}

/* Lines such as "some avg10=0.00 avg60=0.00 avg300=0.00 total=0". */
static void put_pressure(const struct stats_report *report, const char *file)
{
	struct strings lines =
		text_split(report->arena, report->v2 ? read_text(report, file) : "", "\n");

	if (!lines.count)
		return;
	json_open_object(report->out, "psi");
	FOR_EACH(line, &lines) {
		struct strings words = text_split(report->arena, *line, " =");

		json_open_object(report->out, words.count ? words.items[0] : "");
		for (size_t i = 1; i + 1 < words.count; i += 2)
			if (is_decimal(words.items[i + 1]))
				json_put_raw(report->out, words.items[i], words.items[i + 1]);
			else
				json_put_u64(report->out, words.items[i],
					     number_in(words.items[i + 1], NULL));
		json_close_object(report->out);
	}
	json_close_object(report->out);
}

static void put_per_cpu(const struct stats_report *report, const char *key, const char *file)
{
	struct strings numbers = text_split(report->arena, read_text(report, file), " ");

	if (!numbers.count)
		return;
	json_open_array(report->out, key);
	FOR_EACH(number, &numbers)
		json_put_u64(report->out, NULL, number_in(*number, NULL));
	json_close_array(report->out);
}

static void put_cpu_usage_v1(const struct stats_report *report)
{
	uint64_t tick = NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
	const char *ticks = read_text(report, "cpuacct.stat");

	put_unless_zero(report, "total", read_number(report, "cpuacct", "usage", NULL));
	put_per_cpu(report, "percpu", "cpuacct.usage_percpu");
	put_per_cpu(report, "percpu_kernel", "cpuacct.usage_percpu_sys");
	put_per_cpu(report, "percpu_user", "cpuacct.usage_percpu_user");
	json_put_u64(report->out, "kernel", number_in(ticks, "system") * tick);
	json_put_u64(report->out, "user", number_in(ticks, "user") * tick);
}

static void put_cpu(const struct stats_report *report)
{
	const char *stat = read_text(report, "cpu.stat");

	json_open_object(report->out, "usage");
	if (report->v2) {
		put_unless_zero(report, "total", number_in(stat, "usage_usec") * 1000);
		json_put_u64(report->out, "kernel", number_in(stat, "system_usec") * 1000);
		json_put_u64(report->out, "user", number_in(stat, "user_usec") * 1000);
	} else {
		put_cpu_usage_v1(report);
	}
	json_close_object(report->out);
	json_open_object(report->out, "throttling");
	put_unless_zero(report, "periods", number_in(stat, "nr_periods"));
	put_unless_zero(report, "throttledPeriods", number_in(stat, "nr_throttled"));
	put_unless_zero(report, "throttledTime",
			report->v2 ? number_in(stat, "throttled_usec") * 1000
				   : number_in(stat, "throttled_time"));
	json_close_object(report->out);
	put_pressure(report, "cpu.pressure");
}

static void put_members(const struct stats_report *report, const char *key, const char *file)
{
	enum { BITS = 8192, WORD_BITS = 8 * sizeof(long) };
	unsigned long mask[BITS / WORD_BITS] = {0};
	const char *list = read_text(report, file);

	if (!*list || !parse_bit_list(list, mask, BITS))
		return;
	json_open_array(report->out, key);
	for (size_t bit = 0; bit < BITS; bit++)
		if (mask[bit / WORD_BITS] >> (bit % WORD_BITS) & 1)
			json_put_u64(report->out, NULL, bit);
	json_close_array(report->out);
}

static void put_cpuset(const struct stats_report *report)
{
	static const char *const switches[] = {
		"cpu_exclusive",   "mem_hardwall",	 "mem_exclusive",
		"memory_migrate",  "memory_spread_page", "memory_spread_slab",
		"memory_pressure", "sched_load_balance", "sched_relax_domain_level",
	};

	put_members(report, "cpus", report->v2 ? "cpuset.cpus.effective" : "cpuset.cpus");
	put_members(report, "mems", report->v2 ? "cpuset.mems.effective" : "cpuset.mems");
	for (size_t i = 0; i < ARRAY_SIZE(switches); i++)
		json_put_i64(report->out, switches[i],
			     (int64_t)read_number(report, "cpuset", switches[i], NULL));
}

struct counter {
	uint64_t limit, usage, peak, failures;
};

static struct counter read_counter(const struct stats_report *report, const char *prefix)
{
	bool v2 = report->v2;

	return (struct counter){
		.limit = read_number(report, prefix, v2 ? "max" : "limit_in_bytes", NULL),
		.usage = read_number(report, prefix, v2 ? "current" : "usage_in_bytes", NULL),
		.peak = read_number(report, prefix, v2 ? "peak" : "max_usage_in_bytes", NULL),
		.failures =
			read_number(report, prefix, v2 ? "events" : "failcnt", v2 ? "max" : NULL),
	};
}

static void put_counter(const struct stats_report *report, const char *key, struct counter counter,
			bool with_limit)
{
	json_open_object(report->out, key);
	if (with_limit)
		json_put_u64(report->out, "limit", counter.limit);
	put_unless_zero(report, "usage", counter.usage);
	put_unless_zero(report, "max", counter.peak);
	json_put_u64(report->out, "failcnt", counter.failures);
	json_close_object(report->out);
}

static void put_memory(const struct stats_report *report)
{
	const char *stat = read_text(report, "memory.stat");
	struct strings words = text_split(report->arena, stat, " \n");
	struct counter memory = read_counter(report, "memory");
	struct counter swap = read_counter(report, report->v2 ? "memory.swap" : "memory.memsw");

	/* "swap" means memory and swap together, as in v1. The sum of two peaks is no peak. */
	if (report->v2) {
		swap.usage += memory.usage;
		swap.peak = 0;
		if (__builtin_add_overflow(swap.limit, memory.limit, &swap.limit))
			swap.limit = UINT64_MAX;
	}
	put_unless_zero(report, "cache", number_in(stat, report->v2 ? "file" : "cache"));
	put_counter(report, "usage", memory, true);
	put_counter(report, "swap", swap, true);
	put_counter(report, "kernel", read_counter(report, "memory.kmem"), true);
	put_counter(report, "kernelTCP", read_counter(report, "memory.kmem.tcp"), true);
	json_open_object(report->out, "raw");
	for (size_t i = 0; i + 1 < words.count; i += 2)
		json_put_u64(report->out, words.items[i], number_in(words.items[i + 1], NULL));
	json_close_object(report->out);
	put_pressure(report, "memory.pressure");
}

static void put_pids(const struct stats_report *report)
{
	uint64_t limit = read_number(report, "pids", "max", NULL);

	put_unless_zero(report, "current", read_number(report, "pids", "current", NULL));
	put_unless_zero(report, "limit", limit == UINT64_MAX ? 0 : limit);
}

/* `words` begins with the device's two numbers. */
static void put_io_entry(const struct stats_report *report, const struct strings *words,
			 const char *operation, const char *value)
{
	json_open_object(report->out, NULL);
	put_unless_zero(report, "major", number_in(words->items[0], NULL));
	put_unless_zero(report, "minor", number_in(words->items[1], NULL));
	json_put_string(report->out, "op", operation);
	put_unless_zero(report, "value", number_in(value, NULL));
	json_close_object(report->out);
}

/* v1 has lines of "8:0 Read 5", and v2 of "8:0 rbytes=5 wbytes=6", in which `unit` is "bytes". */
static void put_io_list(const struct stats_report *report, const char *key, const char *v1_file,
			const char *unit)
{
	struct strings lines = text_split(
		report->arena, read_text(report, report->v2 ? "io.stat" : v1_file), "\n");
	bool opened = false;

	FOR_EACH(line, &lines) {
		struct strings words = text_split(report->arena, *line, " :=");

		for (size_t i = 2; i + 1 < words.count; i += 2) {
			const char *name = words.items[i];

			if (report->v2 && (!strchr("rw", *name) || !text_equal(name + 1, unit)))
				continue;
			if (report->v2)
				name = *name == 'r' ? "Read" : "Write";
			if (!opened)
				json_open_array(report->out, key);
			opened = true;
			put_io_entry(report, &words, name, words.items[i + 1]);
		}
	}
	if (opened)
		json_close_array(report->out);
}

static void put_block_io(const struct stats_report *report)
{
	put_io_list(report, "ioServiceBytesRecursive", "blkio.throttle.io_service_bytes_recursive",
		    "bytes");
	put_io_list(report, "ioServicedRecursive", "blkio.throttle.io_serviced_recursive", "ios");
	put_pressure(report, "io.pressure");
}

static struct strings names_in(const struct stats_report *report, const char *directory)
{
	struct strings names = {0};
	struct error ignored;

	if (directory)
		directory_list(report->arena, AT_FDCWD, directory, &names, &ignored);
	return names;
}

/* Reservations count from the mapping on, so they are preferred where the kernel has them. */
static void put_hugetlb(const struct stats_report *report)
{
	const struct cgroup_directory *directory = cgroup_directory(report->cgroup, "hugetlb");
	struct strings files = names_in(report, directory ? directory->path : NULL);
	const char *usage = report->v2 ? "current" : "usage_in_bytes";

	FOR_EACH(file, &files) {
		struct strings parts = text_split(report->arena, *file, ".");
		const char *prefix;
		struct counter pages;

		if (parts.count != 3 || !text_equal(parts.items[0], "hugetlb") ||
		    !text_equal(parts.items[2], usage))
			continue;
		prefix = arena_printf(report->arena, "hugetlb.%s", parts.items[1]);
		pages = read_counter(report, prefix);
		pages.usage = read_number(report, arena_printf(report->arena, "%s.rsvd", prefix),
					  usage, NULL)
				      ?: pages.usage;
		put_counter(report, parts.items[1], pages, false);
	}
}

/* One object for each cache domain. `files` ends with NULL. */
static void put_rdt_domains(const struct stats_report *report, const char *key,
			    const char *const *files)
{
	const struct rdt_groups *groups = &report->cgroup->rdt;
	const char *data =
		arena_printf(report->arena, "%s/mon_data", groups->monitor ?: groups->control);
	struct strings domains = names_in(report, data);
	struct error ignored;

	if (!domains.count)
		return;
	json_open_array(report->out, key);
	FOR_EACH(domain, &domains) {
		const char *path = arena_printf(report->arena, "%s/%s", data, *domain);

		json_open_object(report->out, NULL);
		for (const char *const *file = files; *file; file++)
			json_put_u64(
				report->out, *file,
				number_in(control_read(report->arena, path, *file, &ignored) ?: "",
					  NULL));
		json_close_object(report->out);
	}
	json_close_array(report->out);
}

static void put_rdt(const struct stats_report *report)
{
	const char *group = report->cgroup->rdt.control;
	struct strings lines;
	struct error ignored;

	if (!group)
		return;
	lines = text_split(report->arena,
			   control_read(report->arena, group, "schemata", &ignored) ?: "", "\n");
	FOR_EACH(line, &lines) {
		*line += strspn(*line, " ");
		if (text_after(*line, "L3:") || text_after(*line, "MB:"))
			json_put_string(report->out,
					**line == 'L' ? "l3_cache_schema" : "mem_bw_schema", *line);
	}
	json_encode(report->out, "schemata", &json_strings, &lines);
	put_rdt_domains(report, "mbm_stats",
			(const char *[]){"mbm_total_bytes", "mbm_local_bytes", NULL});
	put_rdt_domains(report, "cmt_stats", (const char *[]){"llc_occupancy", NULL});
}

void cgroup_put_stats(struct json_writer *out, const char *key, const struct cgroup *cgroup)
{
	static const struct {
		const char *key;
		void (*put)(const struct stats_report *report);
	} sections[] = {
		{"cpu", put_cpu},	{"cpuset", put_cpuset},	 {"memory", put_memory},
		{"pids", put_pids},	{"blkio", put_block_io}, {"hugetlb", put_hugetlb},
		{"intel_rdt", put_rdt},
	};
	AUTO_FREE struct arena arena = {0};
	const struct stats_report report = {&arena, out, cgroup, cgroup->layout == CGROUP_V2};

	json_open_object(out, key);
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		json_open_object(out, sections[i].key);
		sections[i].put(&report);
		json_close_object(out);
	}
	json_put_raw(out, "network_interfaces", "null");
	json_close_object(out);
}
