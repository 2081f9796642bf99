#include "commands/command.h"

#include <limits.h>
#include <unistd.h>

#include "base/path.h"

int invocation_policy(struct invocation *call, struct policy *policy, struct error *err)
{
	struct settings settings;

	if (settings_load(call->arena, &settings, err) < 0)
		return -1;
	if (!call->runtime.audit_log)
		call->runtime.audit_log = settings.audit_log;
	return policy_select(call->arena, call->policy_flag, call->program, &settings, policy, err);
}

int invocation_container(struct invocation *call, enum container_access access,
			 struct container *container, struct error *err)
{
	if (container_open(&call->runtime, call->args.items[0], access, container, err) < 0)
		return -1;
	return container_check_record(container, err);
}

const char *invocation_path(struct invocation *call, const char *path, struct error *err)
{
	char directory[PATH_MAX] = "/";

	if ((!path || path[0] != '/') && !getcwd(directory, sizeof(directory))) {
		error_set_errno(err, "find the working directory");
		return NULL;
	}
	return path_absolute(call->arena, directory, path ? path : ".");
}

int format_is_json(const char *format, const char *other, struct error *err)
{
	if (!format || text_equal(format, other))
		return 0;
	return text_equal(format, "json")
		       ? 1
		       : fail(err, "invalid format option: expected %s or json", other);
}

void print_json(const struct json_writer *out)
{
	puts(text_string(&out->text));
}
