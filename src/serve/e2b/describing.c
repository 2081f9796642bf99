#include "serve/e2b/describing.h"

#include <sys/param.h>

#include "base/number.h"

/* The SDKs choose by this which features to use. It is the oldest that has all of ours. */
#define ENVD_VERSION "0.6.4"

/* Without a domain the SDKs fall back on E2B's own, and would send code and tokens there. */
static const char *domain_of(const struct e2b_call *call)
{
	const char *host = dialogue_header(call->dialogue, "Host") ?: "";
	const char *port = text_after(host, "127.0.0.1:") ?: text_after(host, "[::1]:");
	size_t digits = strspn(host, "0123456789.:");

	if (call->api->core->config->domain)
		return call->api->core->config->domain;
	if (port)
		return arena_printf(call->dialogue->arena, "localhost:%s", port);
	return host[digits] && host[0] != '[' ? host : "no-domain.invalid";
}

static void put_names(struct json_writer *json, const struct tenancy *tenancy)
{
	json_put_string(json, "sandboxID", tenancy->id);
	json_put_string(json, "templateID", tenancy->terms.template);
	json_put_string(json, "alias", tenancy->terms.template);
	json_put_string(json, "clientID", tenancy->terms.client);
	json_put_string(json, "envdVersion", ENVD_VERSION);
}

static void put_access(struct json_writer *json, const struct e2b_call *call,
		       const struct tenancy *tenancy)
{
	json_put_string(json, "envdAccessToken", tenancy->terms.token);
	json_put_string(json, "trafficAccessToken", tenancy->terms.port_token);
	json_put_string(json, "domain", domain_of(call));
}

void describe_sandbox(struct json_writer *json, const char *key, const struct e2b_call *call,
		      const struct tenancy *tenancy)
{
	json_open_object(json, key);
	put_names(json, tenancy);
	put_access(json, call, tenancy);
	json_close_object(json);
}

static uint64_t cpu_count(const struct tenancy *tenancy)
{
	return MAX(howmany(tenancy->limits.millicpus, 1000), 1);
}

/* What holds, which is always a list of what is allowed. */
static void put_network(struct json_writer *json, const struct tenancy *tenancy)
{
	const struct terms *terms = &tenancy->terms;
	const struct template *template = templates_find(tenancy->core->templates, terms->template);
	AUTO_FREE struct arena arena = {0};
	struct strings hosts = terms->hosts;

	if (!terms->own_hosts && template)
		FOR_EACH(rule, &template->policy.traffic.hosts)
			strings_add(&arena, &hosts, host_rule_format(&arena, rule));
	json_put_bool(json, "allowInternetAccess", hosts.count);
	json_open_object(json, "network");
	json_encode(json, "allowOut", &json_strings, &hosts);
	json_put_raw(json, "denyOut", "[\"0.0.0.0/0\"]");
	json_put_bool(json, "allowPublicTraffic", terms->public_ports);
	json_close_object(json);
}

void describe_details(struct json_writer *json, const struct e2b_call *call,
		      const struct tenancy *tenancy, bool in_list)
{
	const struct terms *terms = &tenancy->terms;

	json_open_object(json, NULL);
	put_names(json, tenancy);
	json_put_string(json, "state", terms->rest ? "paused" : "running");
	e2b_put_time(json, "startedAt", terms->started_ms);
	e2b_put_time(json, "endAt", terms->ends_ms ?: UINT64_MAX);
	json_put_u64(json, "cpuCount", cpu_count(tenancy));
	json_put_u64(json, "memoryMB", tenancy->limits.memory_bytes / MIB);
	json_put_u64(json, "diskSizeMB", tenancy->limits.scratch_bytes / MIB);
	json_encode(json, "metadata", &json_pairs, &terms->metadata);
	if (!in_list) {
		put_access(json, call, tenancy);
		put_network(json, tenancy);
		json_open_object(json, "lifecycle");
		json_put_string(json, "onTimeout", terms->on_timeout ? "pause" : "kill");
		json_put_bool(json, "autoResume", terms->auto_resume);
		json_close_object(json);
	}
	json_close_object(json);
}

void describe_sample(struct json_writer *json, const struct tenancy *tenancy,
		     const struct usage_sample *sample)
{
	json_open_object(json, NULL);
	e2b_put_time(json, "timestamp", sample->at_ms);
	json_put_u64(json, "timestampUnix", sample->at_ms / 1000);
	json_put_u64(json, "cpuCount", cpu_count(tenancy));
	json_put_raw(json, "cpuUsedPct",
		     arena_printf(json->text.arena, "%.2f", 100 * MIN(sample->cpu_share, 1)));
	json_put_u64(json, "memUsed", sample->memory_bytes);
	json_put_u64(json, "memTotal", tenancy->limits.memory_bytes);
	/* Its files are in memory, and so they are what the kernel counts as its cache. */
	json_put_u64(json, "memCache", MIN(sample->disk_bytes, sample->memory_bytes));
	json_put_u64(json, "diskUsed", sample->disk_bytes);
	json_put_u64(json, "diskTotal", tenancy->limits.scratch_bytes);
	json_close_object(json);
}

void describe_snapshot(struct json_writer *json, const char *id, const char *name)
{
	json_open_object(json, NULL);
	json_put_string(json, "snapshotID", id);
	json_encode(json, "names", &json_strings, &(struct strings){&name, name != NULL});
	json_close_object(json);
}
