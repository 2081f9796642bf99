/* What the flags of `sandbox` and `workspace create` choose that takes more than reading them. */
#include "commands/sandbox_flags.h"
#include "commands/sandbox_result.h"

/* The host's default policy is meant for an engine's services, so it has no say here. */
int sandbox_choose_policy(struct invocation *call, const char *usual, struct job_description *job,
			  struct policy *policy, struct error *err)
{
	const struct sandbox_options *options = call->options;
	const struct named_value *kernel =
		options->kernel ? named_value_find(isolation_names, options->kernel) : NULL;
	struct runtime *runtime = &call->runtime;

	if (options->kernel && !kernel)
		return fail(err, "invalid value \"%s\" for --kernel: expected host or gvisor",
			    options->kernel);
	if (options->policy)
		call->policy_flag = options->policy;
	else if (!call->policy_flag && !text_after(call->program, "redoubt-"))
		call->policy_flag = usual;
	if ((options->audit_log &&
	     !(runtime->audit_log = invocation_path(call, options->audit_log, err))) ||
	    invocation_policy(call, policy, err) < 0)
		return -1;
	if (runtime->audit_log &&
	    sandbox_check_out_of_reach(&job->binds, runtime->audit_log, err) < 0)
		return fail_context(err, "the audit log");
	if (kernel)
		policy->kernel.isolation = kernel->value;
	job->policy = policy;
	return 0;
}

int sandbox_open_image(struct invocation *call, struct job_description *job, struct image *image,
		       struct error *err)
{
	const struct sandbox_options *options = call->options;
	const struct image_request request = {options->image, .shows_progress = true};

	if (!options->image)
		return 0;
	job->image = image;
	return image_open(&call->runtime.host, &request, image, err);
}

void sandbox_tell_chosen_ports(const struct published_ports *asked,
			       const struct published_ports *open)
{
	for (size_t i = 0; i < asked->count; i++)
		if (!asked->items[i].host_port)
			(void)fprintf(stderr, "redoubt: port %u is published on 127.0.0.1:%u\n",
				      open->items[i].port, open->items[i].host_port);
}
