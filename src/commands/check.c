/* Which layers this host can give. Each is tried alone, on a container that is thrown away. */
#include <inttypes.h>
#include <linux/capability.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/number.h"
#include "base/process.h"
#include "checkpoint/criu.h"
#include "commands/command.h"
#include "sandbox/job.h"
#include "view/view.h"

#define REPORT_VERSION 1

struct options {
	const char *format;
};

static const struct flag flags[] = {
	{"format", 'f', FLAG_TEXT, offsetof(struct options, format), "FORMAT", "text or json"},
	{0},
};

enum layer_id {
	LAYER_CONTAINER,
	LAYER_ROOTFS,
	LAYER_REMAP,
	LAYER_PIDS,
	LAYER_MEMORY,
	LAYER_CPU,
	LAYER_SECCOMP,
	LAYER_APPARMOR,
	LAYER_NETWORK,
	LAYER_DEADLINE,
	LAYER_GVISOR,
	LAYERS,
};

#define CONTROLLER_FIX(name)                                                                       \
	"enable the " name " cgroup controller; without root, have it delegated, as "              \
	"`systemd-run --user --scope -p Delegate=yes` does"

static const struct layer {
	const char *name;
	const char *policy; /* has this layer, and only what that needs */
	const char *fix;
	const char *oldest_kernel, *kernel_feature; /* or NULL */
} layers[LAYERS] = {
	[LAYER_CONTAINER] = {"container", "{}",
			     "run as root, or with unprivileged user namespaces, where cgroups are "
			     "mounted and writable; inside a container, that takes --privileged",
			     "5.12", "mount_setattr(), which sets a mount's flags by descriptor"},
	[LAYER_ROOTFS] = {"rootfs",
			  "{\"rootfs\": \"read-only\", \"scratch\": {\"size\": \"1m\", \"paths\": "
			  "[\"/tmp\"]}}",
			  "load the kernel's overlay module"},
	[LAYER_REMAP] = {"remap", "{\"remap\": true, \"rootfs\": \"read-only\"}",
			 "raise the sysctl user.max_user_namespaces, and leave ids free in the "
			 "redoubt lines of /etc/subuid and /etc/subgid",
			 "5.19", "overlays on idmapped layers"},
	[LAYER_PIDS] = {"pids", "{\"pids\": {\"max\": 64}}", CONTROLLER_FIX("pids")},
	[LAYER_MEMORY] = {"memory", "{\"memory\": {\"max\": \"64m\", \"no_swap\": true}}",
			  CONTROLLER_FIX("memory")},
	[LAYER_CPU] = {"cpu", "{\"cpu\": {\"max\": 0.5}}", CONTROLLER_FIX("cpu")},
	[LAYER_SECCOMP] = {"seccomp",
			   "{\"no_new_privs\": true, \"seccomp\": {\"profile\": \"strict\"}}",
			   "install libseccomp, on a kernel with CONFIG_SECCOMP_FILTER"},
	[LAYER_APPARMOR] = {"apparmor", "{\"apparmor\": \"required\"}",
			    "boot with AppArmor on, install the package apparmor, and run as root"},
	[LAYER_NETWORK] = {"network", "{\"network\": {\"filter\": true}}",
			   "run as root, with cgroup v2 mounted and CONFIG_CGROUP_BPF"},
	[LAYER_DEADLINE] = {"deadline", "{\"deadline\": \"20ms\"}",
			    "let the runtime start a keeper in a pid namespace of its own"},
	[LAYER_GVISOR] =
		{"gvisor",
		 "{\"remap\": true, \"rootfs\": \"read-only\", \"apparmor\": \"if-available\", "
		 "\"kernel\": {\"isolation\": \"gvisor\"}}",
		 "run as root, with a statically linked runsc on the PATH"},
};

struct finding {
	const char *name;
	bool available;
	bool required;
	const char *problem, *fix;
};

struct report {
	uint32_t version;
	const char *policy;
	bool met;
	const char *problem; /* with all of the policy's layers at once */
	struct {
		LIST_OF(struct finding);
	} layers;
};

static const struct json_field finding_fields[] = {
	JSON_FIELD(struct finding, name, "name", json_string),
	JSON_FIELD(struct finding, available, "available", json_bool, JSON_ALWAYS),
	JSON_FIELD(struct finding, required, "required", json_bool, JSON_ALWAYS),
	JSON_FIELD(struct finding, problem, "problem", json_string),
	JSON_FIELD(struct finding, fix, "fix", json_string),
	{0},
};

static const struct json_type finding_type = JSON_STRUCT(struct finding, finding_fields);
static const struct json_type findings_type = JSON_LIST(finding_type);

static const struct json_field report_fields[] = {
	JSON_FIELD(struct report, version, "version", json_u32),
	JSON_FIELD(struct report, policy, "policy", json_string),
	JSON_FIELD(struct report, met, "met", json_bool, JSON_ALWAYS),
	JSON_FIELD(struct report, problem, "problem", json_string),
	JSON_FIELD(struct report, layers, "layers", findings_type),
	{0},
};

static const struct json_type report_type = JSON_STRUCT(struct report, report_fields);

static bool requires(const struct policy *policy, enum layer_id id)
{
	const struct memory_amount *fallback = &policy->memory.fallback;
	const struct memory_amount *max = &policy->memory.max;
	const bool required[LAYERS] = {
		[LAYER_CONTAINER] = true,
		[LAYER_ROOTFS] = policy->rootfs != ROOTFS_AS_CONFIGURED,
		[LAYER_REMAP] = policy->remap,
		[LAYER_PIDS] = policy->pids.fallback || policy->pids.max,
		[LAYER_MEMORY] = fallback->bytes || fallback->percent || max->bytes || max->percent,
		[LAYER_CPU] = policy->millicpus.fallback || policy->millicpus.max,
		[LAYER_SECCOMP] = policy->syscalls.profile != NULL,
		[LAYER_APPARMOR] = policy->apparmor == APPARMOR_REQUIRED,
		[LAYER_NETWORK] = policy->traffic.filtered,
		[LAYER_DEADLINE] = policy->deadline_ms != 0,
		[LAYER_GVISOR] = policy->kernel.isolation == ISOLATION_GVISOR,
	};

	return required[id];
}

/* Returns the program's exit code, or 128 plus its signal. */
static int run_once(struct runtime *runtime, const struct container_request *request,
		    struct error *err)
{
	AUTO_CONTAINER struct container container = CONTAINER_NONE;
	struct error later;
	int status;

	if (container_create(runtime, request, &container, err) < 0)
		return -1;
	status = container_start(&container, err) < 0 ? -1 : container_wait(&container, err);
	if (container_delete(&container, true, status < 0 ? &later : err) < 0)
		return -1;
	return status < 0 ? -1 : process_exit_code(status);
}

/* Runs one of the host's own programs. With `sleeps`, only the policy's deadline ends it early. */
static int try_policy(struct runtime *runtime, struct policy policy, bool sleeps, struct error *err)
{
	struct arena *arena = runtime->arena;
	AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	const struct job_description job = {
		.policy = &policy,
		.args = text_split(arena, sleeps ? "sleep 5" : "true", " "),
	};
	const struct container_request request = {
		.id = arena_printf(arena, "check-%d-%" PRIu64, getpid(), clock_now()),
		.bundle = "/",
		.spec = arena_new(arena, struct spec),
		.policy = &policy,
		.workload = {.stdio = (const int[]){null, null, null}, .dies_with_caller = true},
		.started_by_caller = true,
		.transient = true,
	};
	struct policy jobs_own;
	int code;

	if (null < 0)
		return fail_errno(err, "open /dev/null");
	if (job_configure(runtime, &job, request.spec, &jobs_own, err) < 0)
		return -1;
	request.spec->root.readonly = policy.rootfs != ROOTFS_EPHEMERAL;
	code = run_once(runtime, &request, err);
	if (code >= 0 && code != (sleeps ? 128 + SIGKILL : 0))
		return fail(err, "the trial program ended with the status %d", code);
	return code < 0 ? -1 : 0;
}

/* Only of a layer that has failed, since distributions bring features back to older kernels. */
static void blame_kernel(struct arena *arena, const struct layer *layer, struct finding *finding)
{
	struct utsname system;

	if (!layer->oldest_kernel || uname(&system) < 0 ||
	    strverscmp(system.release, layer->oldest_kernel) >= 0)
		return;
	finding->problem = arena_printf(arena, "Linux %s is too old for %s (%s)", system.release,
					layer->kernel_feature, finding->problem);
	finding->fix = arena_printf(arena, "use Linux %s or later", layer->oldest_kernel);
}

/* As Ubuntu's has, since 24.04. */
static bool apparmor_restricts_user_namespaces(struct runtime *runtime)
{
	struct text value = {.arena = runtime->arena};
	struct error absent;

	return runtime->host.uid != 0 &&
	       file_read(AT_FDCWD, "/proc/sys/kernel/apparmor_restrict_unprivileged_userns", KIB,
			 &value, &absent) == 0 &&
	       text_equal(text_string(&value), "1\n");
}

static struct finding try_layer(struct runtime *runtime, const struct policy *chosen,
				enum layer_id id)
{
	const struct layer *layer = &layers[id];
	struct finding finding = {.name = layer->name, .required = requires(chosen, id)};
	struct policy policy = {.name = layer->name};
	struct error gap;

	finding.available = json_decode_text(runtime->arena, layer->policy, strlen(layer->policy),
					     &policy_type, &policy, &gap) == 0 &&
			    try_policy(runtime, policy, id == LAYER_DEADLINE, &gap) == 0;
	if (finding.available)
		return finding;
	/* The refusal of a policy that the user never chose would only confuse. */
	finding.problem = id == LAYER_APPARMOR && gap.code == EPERM
				  ? "it is off, or this user cannot load a profile"
				  : arena_strdup(runtime->arena, gap.text);
	finding.fix = layer->fix;
	if (id == LAYER_CONTAINER && apparmor_restricts_user_namespaces(runtime))
		finding.fix = "have AppArmor allow redoubt a user namespace: ln -s "
			      "/usr/share/redoubt/apparmor/redoubt /etc/apparmor.d/ && "
			      "apparmor_parser -r /etc/apparmor.d/redoubt (after make install, the "
			      "file is in /usr/local/share)";
	if (gap.code != EPERM && gap.code != EROFS)
		blame_kernel(runtime->arena, layer, &finding);
	return finding;
}

static struct finding try_criu(struct runtime *runtime, const struct policy *policy)
{
	struct finding finding = {.name = "checkpoint", .required = policy->checkpoint};
	struct criu_abilities abilities;
	struct error gap = {EPERM, "it takes the host's root"};

	finding.available =
		runtime->host.privileged && criu_probe(runtime->arena, &abilities, &gap) == 0;
	if (!finding.available) {
		finding.problem = arena_strdup(runtime->arena, gap.text);
		finding.fix = "run as root, with CRIU 3.19 or later installed";
	} else if (policy->checkpoint && policy->remap &&
		   prctl(PR_CAPBSET_READ, CAP_SYS_RESOURCE) != 1) {
		finding.available = false;
		finding.problem = "CRIU needs CAP_SYS_RESOURCE to save a remapped container";
		finding.fix = "run with that capability, or add \"remap\": false to the policy";
	}
	return finding;
}

/* No trial has an engine. Pods and jobs need no view, so a host can meet a policy without one. */
static struct finding try_view(struct arena *arena)
{
	struct error gap;

	if (view_check(&gap) == 0)
		return (struct finding){.name = "view", .available = true};
	return (struct finding){
		.name = "view",
		.problem = arena_strdup(arena, gap.text),
		.fix = "load the fuse module; without it, no container of Docker's or "
		       "Podman's starts under hardened"};
}

static void try_beyond_trials(struct runtime *runtime, const struct policy *policy,
			      struct report *report)
{
	struct finding criu = try_criu(runtime, policy);

	*list_add(runtime->arena, &report->layers) = criu;
	report->met &= criu.available || !criu.required;
	if (runtime->host.privileged)
		*list_add(runtime->arena, &report->layers) = try_view(runtime->arena);
}

static void print_report(struct arena *arena, const struct report *report)
{
	FOR_EACH(layer, &report->layers) {
		printf("%-10s %s\n", layer->name,
		       layer->available	 ? "ok"
		       : layer->required ? "MISSING"
					 : "off (not required)");
		if (!layer->available)
			printf("           why: %s\n           fix: %s\n",
			       text_printable(arena, layer->problem), layer->fix);
	}
	printf("\nThis host %s the policy %s", report->met ? "meets" : "cannot meet",
	       text_printable(arena, report->policy));
	if (report->problem)
		printf(": %s", text_printable(arena, report->problem));
	puts(".");
}

static int run(struct invocation *call, struct error *err)
{
	const struct options *options = call->options;
	struct json_writer out = {.text.arena = call->arena, .indent = "  "};
	struct report report = {.version = REPORT_VERSION, .met = true};
	int json = format_is_json(options->format, "text", err);
	struct policy policy;

	if (json < 0 || invocation_policy(call, &policy, err) < 0 ||
	    job_runtime_init(&call->runtime, call->root_was_given, err) < 0)
		return -1;
	call->runtime.audit_log = NULL;
	report.policy = policy.name;
	for (enum layer_id id = 0; id < LAYERS; id++) {
		struct finding finding = try_layer(&call->runtime, &policy, id);

		*list_add(call->arena, &report.layers) = finding;
		report.met &= finding.available || !finding.required;

		/* The others would all fail for its reason, and name the wrong fix. */
		if (id == LAYER_CONTAINER && !finding.available)
			break;
	}
	if (report.layers.count == LAYERS)
		try_beyond_trials(&call->runtime, &policy, &report);
	if (report.met && try_policy(&call->runtime, policy, false, err) < 0) {
		report.met = false;
		report.problem = err->text;
	}
	if (json) {
		json_encode(&out, NULL, &report_type, &report);
		print_json(&out);
	} else {
		print_report(call->arena, &report);
	}
	return report.met ? 0 : 1;
}

const struct command check_command = {
	.name = "check",
	.arguments = "",
	.summary = "try which layers this host can give",
	.flags = flags,
	.options_size = sizeof(struct options),
	.run = run,
};
