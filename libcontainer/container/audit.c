#include "container/audit.h"

#include <inttypes.h>
#include <linux/sched.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "base/sha256.h"
#include "confine/apparmor.h"
#include "state/audit_log.h"

/* The first and last lines come from different processes, which leave word in the container's
 * directory. */
#define STARTED_FILE "audit-started" /* holds the monotonic time */
#define ENDED_FILE "audit-ended"

#define MAX_REFUSED_LINE (64 * KIB) /* an engine tries a refused config again and again */

static const struct audit_details no_details;

const char *container_audit_digest(const struct runtime *runtime, const struct spec *spec)
{
	struct text config = spec->source;

	if (!runtime->audit_log)
		return NULL;
	if (!config.length)
		config = json_encode_text(runtime->arena, &spec_type, spec, NULL);
	return sha256_hex(runtime->arena, config.data, config.length);
}

static bool maps_root_away(const struct container *container)
{
	const struct blueprint *blueprint = container->blueprint;

	return blueprint->uid_mappings.count || spec_namespace(&blueprint->spec, CLONE_NEWUSER) ||
	       !container->runtime->host.initial_user_namespace;
}

static void put_limit(struct json_writer *out, const char *key, int64_t limit)
{
	if (limit > 0)
		json_put_i64(out, key, limit);
	else
		json_put_raw(out, key, "null");
}

static void put_limits(struct json_writer *out, const struct blueprint *blueprint)
{
	enum { DEFAULT_PERIOD = 100000 };
	const struct resources *resources = &blueprint->spec.platform.resources;
	uint64_t period =
		resources->cpu.period.value ? resources->cpu.period.value : DEFAULT_PERIOD;
	uint64_t quota = resources->cpu.quota.value > 0 ? (uint64_t)resources->cpu.quota.value : 0;

	put_limit(out, "scratch_bytes", (int64_t)blueprint->hardening.scratch_bytes);
	put_limit(out, "memory_bytes", resources->memory.limit.value);
	put_limit(out, "pids", resources->pids.limit.value);
	put_limit(out, "millicpus", (int64_t)(quota * MILLICPUS_PER_CPU / period));
	put_limit(out, "deadline_ms", (int64_t)blueprint->hardening.deadline_ms);
}

static void put_layers(struct json_writer *out, const struct container *container,
		       const struct process *process)
{
	const struct blueprint *blueprint = container->blueprint;
	const struct hardening *hardening = &blueprint->hardening;
	bool read_only = hardening->rootfs == ROOTFS_READ_ONLY || blueprint->spec.root.readonly;
	const char *lasting = hardening->rootfs == ROOTFS_EPHEMERAL ? "ephemeral" : "writable";

	json_open_object(out, "layers");
	json_put_string(out, "kernel", named_value_name(isolation_names, hardening->isolation));
	json_put_string(out, "network_stack", container->summary.network_stack ?: "host");
	json_put_string(out, "rootfs", read_only ? "read-only" : lasting);
	json_put_bool(out, "user_namespace", maps_root_away(container));
	json_put_string(out, "seccomp", hardening->syscalls.profile);
	json_put_bool(out, "engine_seccomp", blueprint->spec.platform.seccomp);
	json_put_bool(out, "no_new_privs", process->no_new_privileges);
	json_put_string(out, "apparmor",
			process->apparmor_profile && apparmor_enabled() ? process->apparmor_profile
									: NULL);
	json_put_string(out, "selinux", process->selinux_label);
	json_put_bool(out, "traffic_filter", hardening->traffic.filtered);
	put_limits(out, blueprint);
	json_close_object(out);
}

static void put_details(struct json_writer *out, const struct audit_details *details)
{
	const struct text *code = details->code;

	if (details->client)
		json_put_string(out, "client", details->client);
	if (details->job)
		json_put_string(out, "job", details->job);
	if (details->execution)
		json_put_string(out, "execution", details->execution);
	if (code)
		json_put_string(out, "code_sha256",
				sha256_hex(out->text.arena, code->data, code->length));
}

/* Every line says what ran and under what, so that each is of use after a rotation. */
static void open_line(struct json_writer *out, const char *event, const struct container *container,
		      const struct process *process)
{
	static const struct process no_process;
	const struct blueprint *blueprint = container->blueprint;

	if (!process)
		process = blueprint->spec.process ? blueprint->spec.process : &no_process;
	json_open_object(out, NULL);
	json_put_u64(out, "version", AUDIT_FORMAT_VERSION);
	json_put_string(out, "time", clock_timestamp(out->text.arena));
	json_put_string(out, "event", event);
	json_put_string(out, "id", container->id);
	json_put_string(out, "policy", blueprint->policy.name);
	put_layers(out, container, process);
	json_encode(out, "uid_mappings", &id_mappings_type, &blueprint->uid_mappings);
	json_encode(out, "gid_mappings", &id_mappings_type, &blueprint->gid_mappings);
	json_put_u64(out, "uid", process->user.uid);
	json_encode(out, "args", &json_strings, &process->args);
	json_put_string(out, "config_sha256", blueprint->config_sha256);
	put_details(out, container->audit ? container->audit : &no_details);
}

static int append_line(struct json_writer *out, const struct container *container,
		       struct error *err)
{
	json_close_object(out);
	if (audit_log_append(container->blueprint->audit_log, &out->text, err) == 0)
		return 0;
	err->code = CONTAINER_UNLOGGED;
	return -1;
}

int container_audit_start(struct container *container, struct error *err)
{
	const struct audit_details *details = container->audit ? container->audit : &no_details;
	const struct blueprint *blueprint = container_blueprint(container, err);
	AUTO_FREE struct arena arena = {0};
	struct json_writer out = {.text.arena = &arena};
	const char *now;

	if (!blueprint || !blueprint->audit_log)
		return blueprint ? 0 : -1;
	open_line(&out, "start", container, NULL);
	if (details->code && details->log_code)
		json_put_bytes(&out, "code", text_string(details->code), details->code->length);

	/* The word comes first, so that no start is ever logged without an end. */
	now = arena_printf(&arena, "%" PRIu64, clock_now());
	if (file_replace(container->dir, STARTED_FILE, now, strlen(now), 0600, err) < 0)
		return -1;
	if (append_line(&out, container, err) == 0)
		return 0;
	unlinkat(container->dir, STARTED_FILE, 0);
	return -1;
}

static int add_line(struct container *container, const char *event, const struct process *process,
		    struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct json_writer out = {.text.arena = &arena};

	open_line(&out, event, container, process);
	return append_line(&out, container, err);
}

int container_audit_exec(struct container *container, const struct process *process,
			 struct error *err)
{
	return container->blueprint->audit_log ? add_line(container, "exec", process, err) : 0;
}

/* The creator of a transient container sets its limits before the start, whose line has them. */
static bool logs_updates(const struct container *container)
{
	return container->blueprint->audit_log && !container->transient;
}

int container_audit_check(struct container *container, struct error *err)
{
	return logs_updates(container) ? audit_log_check(container->blueprint->audit_log, err) : 0;
}

#define TAKE_OVER(limit)                                                                           \
	known->limit = update->limit.set && update->limit.value ? update->limit : known->limit

int container_audit_update(struct container *container, const struct resources *update,
			   struct error *err)
{
	struct resources *known = &container->blueprint->spec.platform.resources;
	struct summary summary = container->summary;

	if (!logs_updates(container))
		return 0;
	TAKE_OVER(memory.limit);
	TAKE_OVER(pids.limit);
	TAKE_OVER(cpu.quota);
	TAKE_OVER(cpu.period);
	summary.pid = 0; /* as when it was first written */
	if (record_write_blueprint(container->dir, &summary, container->blueprint, err) < 0 ||
	    add_line(container, "update", NULL, err) < 0)
		return fail_context(err, "the limits have changed, but that is not logged");
	return 0;
}

static bool read_start_time(struct arena *arena, const struct container *container, uint64_t *time)
{
	struct text text = {.arena = arena};
	struct error ignored;

	return file_read(container->dir, STARTED_FILE, KIB, &text, &ignored) == 0 &&
	       parse_u64(text_string(&text), time);
}

static bool lost_its_keeper(const struct container *container)
{
	return container->tally && container->summary.pid && container->tally->lapsed;
}

static void put_usage(struct json_writer *out, const struct container *container,
		      const char *verdict, struct optional_u32 wait_status,
		      const struct usage *usage)
{
	struct strings alerts =
		usage_alerts(out->text.arena, usage, &container->blueprint->policy.audit);

	json_put_string(out, "verdict", verdict);
	usage_put_members(out, wait_status, usage);
	usage_put_counts(out, usage);
	json_put_bool(out, "alert", alerts.count);
	json_encode(out, "alerts", &json_strings, &alerts);
}

static void put_ending(struct json_writer *out, const struct container *container, uint64_t wall_ms)
{
	const struct audit_details *details = container->audit ? container->audit : &no_details;
	struct optional_u32 status = usage_wait_status(container->wait_status, container->tally);
	struct usage usage = {.wall_ms = wall_ms};

	if (details->usage)
		usage = *details->usage;
	else
		usage_read(out->text.arena, &container->summary.cgroup, container->tally, &usage);
	json_put_bool(out, "keeper_lost", lost_its_keeper(container));
	put_usage(out, container,
		  details->verdict ?: usage_verdict(&usage, status, container->tally), status,
		  &usage);
}

int container_audit_exec_end(struct container *container, const struct process *process,
			     struct optional_u32 wait_status, struct error *err)
{
	const struct audit_details *details = container->audit ? container->audit : &no_details;
	AUTO_FREE struct arena arena = {0};
	struct json_writer out = {.text.arena = &arena};

	if (!container->blueprint->audit_log)
		return 0;
	open_line(&out, "exec_end", container, process);
	put_usage(&out, container, details->verdict, wait_status,
		  details->usage ?: &(const struct usage){0});
	return append_line(&out, container, err);
}

int container_audit_image(struct container *container, const char *event, const char *image,
			  struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct json_writer out = {.text.arena = &arena};

	if (!container->blueprint->audit_log)
		return 0;
	open_line(&out, event, container, NULL);
	json_put_string(&out, "checkpoint_image", image);
	return append_line(&out, container, err);
}

int container_audit_refusal(struct container *container, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct json_writer out = {.text.arena = &arena};

	if (!container->blueprint->audit_log)
		return 0;
	open_line(&out, "refused", container, NULL);
	json_open_array(&out, "refusals");
	FOR_EACH(change, &container->blueprint->changes)
		if (change->refused && out.text.length < MAX_REFUSED_LINE)
			json_put_string(&out, NULL, change->what ?: change->text);
	json_close_array(&out);
	put_usage(&out, container, "refused", (struct optional_u32){0},
		  &(struct usage){.denied_calls.set = true});
	return append_line(&out, container, err);
}

int container_audit_end(struct container *container, struct error *err)
{
	const struct blueprint *blueprint = container_blueprint(container, err);
	AUTO_FREE struct arena arena = {0};
	struct json_writer out = {.text.arena = &arena};
	uint64_t start_time;
	bool started;

	if (!blueprint || !blueprint->audit_log)
		return blueprint ? 0 : -1;
	started = read_start_time(&arena, container, &start_time);
	if ((!started && blueprint->transient) ||
	    faccessat(container->dir, ENDED_FILE, F_OK, 0) == 0)
		return 0;
	open_line(&out, "end", container, NULL);
	json_put_bool(&out, "started", started);
	put_ending(&out, container, started ? (clock_now() - start_time) / NS_PER_MS : 0);
	if (append_line(&out, container, err) < 0)
		return -1;
	return file_create(container->dir, ENDED_FILE, "", 0, 0600, err);
}
