#include "serve/common/config.h"

#include <regex.h>
#include <sched.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/number.h"
#include "json/value.h"

/* What is read: the settings, and those with units still as they were typed. */
struct typed_flags {
	struct service_config config;
	const char *rate, *ip_rate, *max_body, *store_size, *keep, *drain, *request_timeout;
	const char *quota_memory, *quota_snapshots, *max_timeout;
};

#define AT(member) offsetof(struct typed_flags, member)

static const struct flag flags[] = {
	{"listen", 0, FLAG_TEXT, AT(config.listen), "ADDRESS",
	 "HOST:PORT or unix:PATH (unix:/run/redoubt-serve.sock)"},
	{"url", 0, FLAG_TEXT, AT(config.url), "URL", "where clients reach this very instance"},
	{"tls-cert", 0, FLAG_TEXT, AT(config.tls_cert), "FILE", "serve HTTPS with this PEM chain"},
	{"tls-key", 0, FLAG_TEXT, AT(config.tls_key), "FILE", "and this PEM key"},
	{"plaintext", 0, FLAG_SWITCH, AT(config.plaintext), NULL,
	 "allow HTTP without TLS beyond loopback"},
	{"tokens", 0, FLAG_TEXT, AT(config.tokens), "FILE",
	 "lines of \"name token\"; TCP needs it"},
	{"rate", 0, FLAG_TEXT, AT(rate), "N/min", "jobs and workspaces that each token may start"},
	{"ip-rate", 0, FLAG_TEXT, AT(ip_rate), "N/min", "requests that each address may make"},
	{"languages", 0, FLAG_TEXT, AT(config.languages), "FILE", "the languages to offer"},
	{"rootfs", 0, FLAG_TEXT, AT(config.rootfs), "DIR", "the default root (the host's /usr)"},
	{"image", 0, FLAG_TEXT, AT(config.image), "IMAGE", "an image as the default root"},
	{"policy", 0, FLAG_TEXT, AT(config.policy), "NAME|FILE",
	 "the default policy for jobs (untrusted)"},
	{"workers", 0, FLAG_COUNT, AT(config.workers), "N", "jobs that run at once (2 for a CPU)"},
	{"pool", 0, FLAG_COUNT, AT(config.pool), "N", "warm sandboxes for each language (2)"},
	{"queue", 0, FLAG_COUNT, AT(config.queue), "N", "jobs that may wait (256)"},
	{"connections", 0, FLAG_COUNT, AT(config.connections), "N", "open connections (512)"},
	{"max-body", 0, FLAG_TEXT, AT(max_body), "SIZE", "a request, and its returned files (2m)"},
	{"request-timeout", 0, FLAG_TEXT, AT(request_timeout), "TIME", "to send a request (30s)"},
	{"state", 0, FLAG_TEXT, AT(config.state), "DIR", "for the store (/var/lib/redoubt/jobs)"},
	{"store-size", 0, FLAG_TEXT, AT(store_size), "SIZE", "the store's cap (1g)"},
	{"keep", 0, FLAG_TEXT, AT(keep), "TIME", "how long a result is kept (1h)"},
	{"drain", 0, FLAG_TEXT, AT(drain), "TIME", "how long SIGTERM waits for jobs (20s)"},
	{"templates", 0, FLAG_TEXT, AT(config.templates), "FILE", "more templates of workspaces"},
	{"quota-workspaces", 0, FLAG_COUNT, AT(config.quota.workspaces), "N",
	 "for each client (20)"},
	{"quota-memory", 0, FLAG_TEXT, AT(quota_memory), "SIZE", "their limits together (40g)"},
	{"quota-snapshots", 0, FLAG_TEXT, AT(quota_snapshots), "SIZE", "for each client (10g)"},
	{"max-timeout", 0, FLAG_TEXT, AT(max_timeout), "TIME", "the longest for a workspace (24h)"},
	{"workspace-cgroup", 0, FLAG_TEXT, AT(config.workspace_cgroup), "PATH",
	 "a delegated cgroup to keep workspaces in"},
	{"domain", 0, FLAG_TEXT, AT(config.domain), "NAME[:PORT]", "for the names of their ports"},
	{"replica", 0, FLAG_TEXT, AT(config.replica), "NAME",
	 "begin their ids with NAME and \"x\""},
	{"audit-log", 0, FLAG_TEXT, AT(config.audit_log), "FILE", "where each job is recorded"},
	{"audit-code", 0, FLAG_SWITCH, AT(config.audit_code), NULL, "record its code as well"},
	{"log", 0, FLAG_TEXT, AT(config.log), "FILE", "log there instead of on stderr"},
	{"log-format", 0, FLAG_TEXT, AT(config.log_format), "FORMAT", "text or json"},
	{"debug", 0, FLAG_SWITCH, AT(config.debug), NULL, "log more"},
	{"version", 'v', FLAG_SWITCH, AT(config.wants_version), NULL, "print the version"},
	{0},
};

static uint32_t usable_cpus(void)
{
	cpu_set_t set;

	return sched_getaffinity(0, sizeof(set), &set) < 0 ? 1 : (uint32_t)CPU_COUNT(&set);
}

static int read_rate(struct arena *arena, const char *flag, const char *text, struct rate *rate,
		     struct error *err)
{
	static const struct named_value periods[] = {{"/s", 1},	   {"/sec", 1},	    {"/min", 60},
						     {"/h", 3600}, {"/hour", 3600}, {0}};
	const struct named_value *period;
	size_t digits;

	if (!text)
		return 0;
	digits = strcspn(text, "/");
	period = named_value_find(periods, text + digits);
	if (!period || !parse_u64(arena_copy(arena, text, digits), &rate->count) || !rate->count ||
	    rate->count > NS_PER_SECOND)
		return fail(err, "invalid value \"%s\" for --%s: expected a rate, such as 60/min",
			    text, flag);
	rate->period_ns = (uint64_t)period->value * NS_PER_SECOND;
	return 0;
}

static int read_amounts(struct typed_flags *options, struct error *err)
{
	const uint64_t year = 365 * 86400 * NS_PER_SECOND;
	struct service_config *config = &options->config;
	const struct {
		const char *flag, *text;
		bool (*parse)(const char *text, uint64_t *value);
		uint64_t *value, least, most;
		const char *expected;
	} amounts[] = {
		{"max-body", options->max_body, parse_size, &config->max_body, KIB, JSON_MAX_BYTES,
		 "a size from 1k to 8m, such as 2m"},
		{"store-size", options->store_size, parse_size, &config->store_bytes, MIB,
		 INT64_MAX, "a size of at least 1m, such as 1g"},
		{"keep", options->keep, parse_duration, &config->keep_ns, NS_PER_SECOND, year,
		 "a time from 1s to a year, such as 1h"},
		{"drain", options->drain, parse_duration, &config->drain_ns, 0, year,
		 "a time, such as 20s"},
		{"request-timeout", options->request_timeout, parse_duration,
		 &config->request_timeout_ns, NS_PER_SECOND, 3600 * NS_PER_SECOND,
		 "a time from 1s to 1h, such as 30s"},
		{"quota-memory", options->quota_memory, parse_size, &config->quota.memory_bytes, 0,
		 INT64_MAX, "a size, such as 40g"},
		{"quota-snapshots", options->quota_snapshots, parse_size,
		 &config->quota.snapshot_bytes, 0, INT64_MAX, "a size, such as 10g"},
		{"max-timeout", options->max_timeout, parse_duration, &config->max_timeout_ns,
		 NS_PER_SECOND, year, "a time from 1s to a year, such as 24h"},
	};

	for (__auto_type row = amounts; row < amounts + ARRAY_SIZE(amounts); row++)
		if (!row->parse(row->text, row->value) || *row->value < row->least ||
		    *row->value > row->most)
			return fail(err, "invalid value \"%s\" for --%s: expected %s", row->text,
				    row->flag, row->expected);
	return 0;
}

static int check_counts(const struct service_config *config, struct error *err)
{
	const struct {
		const char *flag;
		uint32_t value, least, most;
	} counts[] = {
		{"workers", config->workers, 1, 1024},
		{"pool", config->pool, 0, 256},
		{"queue", config->queue, 1, 100000},
		{"connections", config->connections, 1, 100000},
		{"quota-workspaces", config->quota.workspaces, 0, 100000},
	};

	for (__auto_type row = counts; row < counts + ARRAY_SIZE(counts); row++)
		if (row->value < row->least || row->value > row->most)
			return fail(err, "invalid value %u for --%s: expected %u to %u", row->value,
				    row->flag, row->least, row->most);
	return 0;
}

static int settle_url(struct arena *arena, struct service_config *config, struct error *err)
{
	const char *url = config->url;
	bool valid = !*url || text_after(url, "http://") || text_after(url, "https://");

	for (const char *at = url; *at; at++)
		valid &= *at > ' ' && *at <= '~';
	if (!valid)
		return fail(err, "invalid value \"%s\" for --url: expected one such as %s", url,
			    "https://node1.example:8750");
	config->url = arena_copy(arena, url, strlen(url) - text_ends_with(url, "/"));
	return 0;
}

static int check_names(const struct service_config *config, struct error *err)
{
	const struct {
		const char *flag, *value, *pattern, *expected;
	} names[] = {
		{"replica", config->replica, "^[a-z0-9]{1,19}$",
		 "up to 19 lower-case letters and digits"},
		{"domain", config->domain, "^[A-Za-z0-9.-]{1,200}(:[0-9]{1,5})?$",
		 "a name such as sandboxes.example.org"},
		{"workspace-cgroup", config->workspace_cgroup,
		 "^(/[A-Za-z0-9_][A-Za-z0-9_.@:-]*)+$",
		 "a path below the top of the cgroups, such as /redoubt.slice/own.service"},
	};

	for (__auto_type row = names; row < names + ARRAY_SIZE(names); row++) {
		regex_t pattern;
		bool valid;

		if (!row->value)
			continue;
		if (regcomp(&pattern, row->pattern, REG_EXTENDED | REG_NOSUB) != 0)
			out_of_memory();
		valid = regexec(&pattern, row->value, 0, NULL, 0) == 0;
		regfree(&pattern);
		if (!valid)
			return fail(err, "invalid value \"%s\" for --%s: expected %s", row->value,
				    row->flag, row->expected);
	}
	return 0;
}

static struct typed_flags defaults(void)
{
	return (struct typed_flags){
		.config = {.listen = "unix:/run/redoubt-serve.sock",
			   .url = "",
			   .state = "/var/lib/redoubt/jobs",
			   .workers = MIN(2 * usable_cpus(), 1024),
			   .pool = 2,
			   .queue = 256,
			   .connections = 512,
			   .quota.workspaces = 20},
		.max_body = "2m",
		.store_size = "1g",
		.keep = "1h",
		.drain = "20s",
		.request_timeout = "30s",
		.quota_memory = "40g",
		.quota_snapshots = "10g",
		.max_timeout = "24h",
	};
}

int config_parse(struct arena *arena, const char *const *words, struct service_config *config,
		 struct error *err)
{
	struct typed_flags options = defaults();
	struct service_config *read = &options.config;
	struct command_line line;

	if (flags_parse(arena, flags, FLAGS_ANYWHERE, words, &options, &line, err) < 0)
		return -1;
	read->wants_help = line.wants_help;
	if (line.args.count)
		return fail(err, "unexpected argument \"%s\"; see --help", line.args.items[0]);
	if (read_rate(arena, "rate", options.rate, &read->rate, err) < 0 ||
	    read_rate(arena, "ip-rate", options.ip_rate, &read->ip_rate, err) < 0 ||
	    read_amounts(&options, err) < 0 || check_counts(read, err) < 0 ||
	    settle_url(arena, read, err) < 0 || check_names(read, err) < 0)
		return -1;
	if (read->image && read->rootfs)
		return fail(err, "--image and --rootfs contradict each other");
	if (!read->tls_cert != !read->tls_key)
		return fail(err, "--tls-cert and --tls-key go together");
	if (read->plaintext && read->tls_cert)
		return fail(err, "--plaintext and --tls-cert contradict each other");
	if (!config_socket_path(read) && !read->tokens)
		return fail(err, "--listen %s needs --tokens: anyone who reaches it could run code",
			    read->listen);
	*config = *read;
	return 0;
}

void config_print_help(FILE *out)
{
	fputs("Usage: redoubt-serve [FLAG...]\n"
	      "       redoubt-serve mcp [TEMPLATE] [FLAG...]\n"
	      "       redoubt-serve put-away [FLAG...]\n\n"
	      "Serves sandboxes over HTTP: jobs, which each run in a fresh one, and workspaces,\n"
	      "which last. mcp offers a workspace to an agent on stdin and stdout instead.\n"
	      "put-away ends the workspaces' processes, and saves their files.\n\n",
	      out);
	flags_print_help(out, flags);
}

const char *config_socket_path(const struct service_config *config)
{
	return text_after(config->listen, "unix:");
}
