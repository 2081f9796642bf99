#include "confine/confine.h"

#include "base/log.h"
#include "base/procfs.h"
#include "confine/apparmor.h"
#include "confine/confinement.h"
#include "confine/selinux.h"

static int plan_apparmor(struct arena *arena, const struct host *host,
			 struct confinement *confinement, struct error *err)
{
	const struct confine_request *request = &confinement->request;
	const struct hook_lists *hooks = &request->spec->hooks;
	const char *profile = request->process->apparmor_profile;

	if (!profile)
		return 0;
	/* Many hosts have none. A policy that requires AppArmor has refused them already. */
	if (!apparmor_enabled()) {
		if (!text_equal(profile, "unconfined"))
			log_warning("the AppArmor profile \"%s\" is not applied: AppArmor is not "
				    "enabled",
				    profile);
		return 0;
	}
	confinement->apparmor_command = arena_printf(arena, "exec %s", profile);
	if (apparmor_is_own(profile))
		return apparmor_check_own(host, profile, &confinement->loads_apparmor_profile, err);
	/* A hook may yet load it. */
	if (hooks->of[HOOK_PRESTART].count || hooks->of[HOOK_CREATE_RUNTIME].count)
		return 0;
	return apparmor_check(profile, err);
}

static int check_labels(const struct confine_request *request, struct error *err)
{
	const char *process_label = request->process->selinux_label;
	const char *mount_label = request->spec->platform.mount_label;

	if (process_label && selinux_check_label(process_label, err) < 0)
		return fail_context(err, "process.selinuxLabel");
	if (mount_label && selinux_enabled() && selinux_check_label(mount_label, err) < 0)
		return fail_context(err, "linux.mountLabel");
	return 0;
}

struct confinement *confine_plan(struct arena *arena, const struct host *host,
				 const struct confine_request *request, struct error *err)
{
	static const struct process no_process;
	struct confinement *confinement = arena_new(arena, struct confinement);

	confinement->request = *request;
	if (!request->process)
		confinement->request.process = &no_process;
	request = &confinement->request;
	confinement->keyring_name = arena_printf(arena, "_ses.%s", request->id);
	if (getrlimit(RLIMIT_NOFILE, &confinement->open_files) < 0) {
		error_set_errno(err, "get RLIMIT_NOFILE");
		return NULL;
	}
	if (credentials_prepare(arena, host, request, &confinement->credentials, err) < 0 ||
	    check_labels(request, err) < 0 ||
	    filter_prepare(arena, host, request, &confinement->filter, err) < 0 ||
	    plan_apparmor(arena, host, confinement, err) < 0)
		return NULL;
	return confinement;
}

int confine_provide(const struct confinement *confinement, struct error *err)
{
	filter_save(&confinement->filter);
	if (!confinement->loads_apparmor_profile)
		return 0;
	return apparmor_load_own(confinement->request.process->apparmor_profile, err);
}

bool confine_needs_listener(const struct confinement *confinement)
{
	return confinement->filter.listening && !confinement->filter.only_counts;
}

bool confine_reports_denials(const struct confinement *confinement)
{
	return confinement->filter.listening >= LISTEN_FOR_DENIALS;
}

bool confine_judges_set_id(const struct confinement *confinement)
{
	return confinement->filter.listening && confinement->request.syscalls->judge_set_id;
}

struct bpf_program confine_rules(struct arena *arena, const struct confinement *confinement)
{
	const struct bpf_program *plain = &confinement->filter.plain;

	if (!confinement->filter.listening)
		return (struct bpf_program){0};
	return (struct bpf_program){
		arena_copy(arena, plain->code, plain->length * sizeof(*plain->code)),
		plain->length};
}

int confine_label(const struct confinement *confinement, int proc, struct error *err)
{
	const char *command = confinement->apparmor_command;
	const char *label = confinement->request.process->selinux_label;

	if (command && procfs_write(proc, "thread-self/attr/apparmor/exec", command, err) < 0)
		return fail_context(err, "apply the AppArmor profile \"%s\"",
				    confinement->request.process->apparmor_profile);
	if (label && procfs_write(proc, "thread-self/attr/exec", label, err) < 0)
		return fail_context(err, "apply the SELinux label \"%s\"", label);
	return 0;
}

int confine_filter(const struct confinement *confinement, struct filter_listeners *listeners,
		   struct error *err)
{
	return filter_load(&confinement->filter, listeners, err);
}

int confine_credentials(const struct confinement *confinement, struct error *err)
{
	return credentials_apply(&confinement->credentials, err);
}
