#include "serve/e2b/wishes.h"

#include <sys/param.h>

#include "base/number.h"

#define MOST_HOSTS_BYTES (64 * KIB)

struct network_body {
	struct strings *allow; /* NULL where it is not given; an empty one allows nothing */
	struct strings deny;
	struct optional_bool public_ports, internet;
	bool nothing;
};

struct auto_resume {
	bool enabled;
};

struct sandbox_body {
	const char *template;
	struct optional_u32 timeout;
	struct pairs metadata, env;
	bool auto_pause;
	struct optional_bool auto_pause_memory;
	struct auto_resume auto_resume;
	struct network_body network;
	bool nothing;
};

static const struct pair lacking[] = {
	{"rules", "this service cannot change a request's headers"},
	{"egressProxy", "this service cannot send a workspace's traffic through a client's proxy"},
	{"dnsServers", "a workspace looks up no names itself; the service's proxy does"},
	{"maskRequestHost", "this service passes a request's Host on as it is"},
	{"httpsPorts", "this service speaks only plain HTTP to a workspace's ports"},
	{"volumeMounts", "this service has no volumes"},
	{"iam", "this service issues no identity tokens"},
};

/* A field for one of those, which may be there only if it is empty. */
static int refuse(struct arena *arena, const struct json *value, void *out, struct error *err)
{
	const char *why =
		pairs_get(&(struct pairs){(struct pair *)lacking, ARRAY_SIZE(lacking)}, value->key);

	(void)arena;
	(void)out;
	return value->length ? fail_at(value, err, "%s", why ?: "this service cannot do that") : 0;
}

static const struct json_type refused = JSON_CUSTOM(bool, refuse, NULL);

static const struct json_type given_strings = JSON_POINTER(json_strings);

/* A key that is not known here may be a restriction, which must not be passed over. */
#define FIELD(...) JSON_FIELD(struct network_body, __VA_ARGS__)
static const struct json_field network_fields[] = {
	FIELD(allow, "allowOut", given_strings),
	FIELD(deny, "denyOut", json_strings),
	FIELD(public_ports, "allowPublicTraffic", json_optional_bool),
	FIELD(internet, "allow_internet_access", json_optional_bool),
	FIELD(nothing, "rules", refused),
	FIELD(nothing, "egressProxy", refused),
	FIELD(nothing, "dnsServers", refused),
	FIELD(nothing, "maskRequestHost", refused),
	FIELD(nothing, "httpsPorts", refused),
	{0},
};
static const struct json_type network_type =
	JSON_CLOSED_STRUCT(struct network_body, network_fields);
#undef FIELD

static const struct json_field auto_resume_fields[] = {
	JSON_FIELD(struct auto_resume, enabled, "enabled", json_bool),
	{0},
};
static const struct json_type auto_resume_type =
	JSON_STRUCT(struct auto_resume, auto_resume_fields);

#define FIELD(...) JSON_FIELD(struct sandbox_body, __VA_ARGS__)
static const struct json_field sandbox_fields[] = {
	FIELD(template, "templateID", json_string),
	FIELD(timeout, "timeout", json_optional_u32),
	FIELD(metadata, "metadata", json_pairs),
	FIELD(env, "envVars", json_pairs),
	FIELD(auto_pause, "autoPause", json_bool),
	FIELD(auto_pause_memory, "autoPauseMemory", json_optional_bool),
	FIELD(auto_resume, "autoResume", auto_resume_type),
	FIELD(network.internet, "allow_internet_access", json_optional_bool),
	FIELD(network, "network", network_type),
	FIELD(nothing, "volumeMounts", refused),
	FIELD(nothing, "iam", refused),
	{0},
};
static const struct json_type sandbox_type = JSON_STRUCT(struct sandbox_body, sandbox_fields);

uint64_t wishes_timeout_ms(struct optional_u32 timeout)
{
	return timeout.set ? MAX((uint64_t)timeout.value * 1000, 1) : TIMEOUT_USUAL;
}

static bool is_false(struct optional_bool value)
{
	return value.set && !value.value;
}

/* In E2B's protocol what is allowed wins over what is denied, so a list of the first says all. */
static int take_hosts(const struct network_body *network, struct wish *wish, struct error *err)
{
	size_t bytes = 0;

	wish->hosts = network->allow ? *network->allow : (struct strings){0};
	wish->own_hosts = network->allow || is_false(network->internet) ||
			  strings_contain(&network->deny, "0.0.0.0/0");
	FOR_EACH(host, &wish->hosts)
		bytes += strlen(*host);
	if (wish->hosts.count > HOST_RULES_MAX || bytes > MOST_HOSTS_BYTES)
		return fail_code(err, E2BIG, "allowOut: it has more than %d entries, or 64 KiB",
				 HOST_RULES_MAX);
	if (network->deny.count && !wish->own_hosts)
		return fail(err, "denyOut: this service can deny only all traffic, 0.0.0.0/0; list "
				 "what may be reached in allowOut");
	return 0;
}

int wishes_read_sandbox(struct arena *arena, const struct text *body, struct wish *wish,
			struct error *err)
{
	struct sandbox_body read = {0};

	if (json_decode_text(arena, body->data, body->length, &sandbox_type, &read, err) < 0)
		return -1;
	*wish = (struct wish){
		.source = read.template,
		.timeout_ms = wishes_timeout_ms(read.timeout),
		.auto_resume = read.auto_resume.enabled,
		.metadata = read.metadata,
		.env = read.env,
		.private_ports = is_false(read.network.public_ports),
		.public_ports = read.network.public_ports.value,
	};
	if (read.auto_pause)
		wish->on_timeout = is_false(read.auto_pause_memory) ? REST_PUT_AWAY : REST_FROZEN;
	return take_hosts(&read.network, wish, err);
}

int wishes_read_network(struct arena *arena, const struct text *body, struct wish *wish,
			struct error *err)
{
	struct network_body read = {0};

	if (json_decode_text(arena, body->data, body->length, &network_type, &read, err) < 0)
		return -1;
	if (read.public_ports.set)
		return fail(err, "allowPublicTraffic: it is settled when a workspace is made");
	return take_hosts(&read, wish, err);
}
