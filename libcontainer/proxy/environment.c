#include "proxy/environment.h"

#include "base/text.h"

#define JAVA_OPTIONS "JAVA_TOOL_OPTIONS"

/* ALL_PROXY is not socks5h://, on which some HTTP libraries fail before their first request. */
static const char *const proxy_names[] = {"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY",
					  "http_proxy", "https_proxy", "all_proxy"};

/* What programs call the container's own loopback. The last is its host name. */
static const char *const own_names[] = {"localhost", "127.0.0.1", "::1", "0.0.0.0", "sandbox"};

static const char **find_variable(const struct strings *env, const char *name)
{
	FOR_EACH(entry, env) {
		const char *rest = text_after(*entry, name);

		if (rest && *rest == '=')
			return entry;
	}
	return NULL;
}

static void set_variable(struct arena *arena, struct strings *env, const char *name,
			 const char *value)
{
	const char **entry = find_variable(env, name);

	*(entry ? entry : list_add(arena, env)) = arena_printf(arena, "%s=%s", name, value);
}

/* A list that spells one of them out means the host's, which only the proxy can reach. */
static bool is_listed(struct arena *arena, const struct host_rules *allowed, const char *host)
{
	FOR_EACH(rule, allowed) {
		struct host_rule any_port = *rule;

		any_port.port = 0;
		if (text_equal(host_rule_format(arena, &any_port), host))
			return true;
	}
	return false;
}

static void set_java_options(struct arena *arena, const struct strings *direct, struct strings *env)
{
	const char **given = find_variable(env, JAVA_OPTIONS);
	struct text options = {.arena = arena};

	if (given)
		text_printf(&options, "%s ", text_after(*given, JAVA_OPTIONS "="));
	text_printf(&options,
		    "-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=%d -Dhttps.proxyHost=127.0.0.1 "
		    "-Dhttps.proxyPort=%d -Dhttp.nonProxyHosts=",
		    PROXY_PORT, PROXY_PORT);
	FOR_EACH(host, direct)
		text_printf(&options, strchr(*host, ':') ? "%s[%s]" : "%s%s",
			    host == direct->items ? "" : "|", *host);
	set_variable(arena, env, JAVA_OPTIONS, text_string(&options));
}

void proxy_environment(struct arena *arena, const struct host_rules *allowed, struct strings *env)
{
	struct strings direct = {0};

	if (!allowed->count)
		return;
	*env = strings_copy(arena, env);
	for (size_t i = 0; i < ARRAY_SIZE(proxy_names); i++)
		set_variable(arena, env, proxy_names[i],
			     arena_printf(arena, "http://127.0.0.1:%d", PROXY_PORT));
	for (size_t i = 0; i < ARRAY_SIZE(own_names); i++)
		if (!is_listed(arena, allowed, own_names[i]))
			strings_add(arena, &direct, own_names[i]);
	set_variable(arena, env, "NO_PROXY", text_join(arena, &direct, ","));
	set_variable(arena, env, "no_proxy", text_join(arena, &direct, ","));
	set_variable(arena, env, "NODE_USE_ENV_PROXY", "1");
	set_java_options(arena, &direct, env);
}
