/* One pass of a policy over a config: the steps, and how they record what they did. */
#pragma once

#include "policy/facts.h"
#include "spec/mount_options.h"

struct pass {
	struct arena *arena;
	const struct policy *policy;
	const struct host_facts *facts; /* NULL for exec and update */
	struct changes *changes;
};

/* Records a change. */
void pass_note(const struct pass *pass, const char *setting, const char *format, ...)
	PRINTF_LIKE(3);

/*
 * Records a refusal, and lets the pass go on to find the others. It reads:
 *     policy "hardened" refuses FORMAT; REMEDY SETTING in a policy of your own, or ...
 * Engines guess an exit status from errno's words, so FORMAT has none of them.
 */
void pass_refuse(const struct pass *pass, const char *remedy, const char *setting,
		 const char *format, ...) PRINTF_LIKE(4);

#define LIST_IT "list it under"
#define TURN_ON "turn on"
#define TURN_OFF "turn off"
#define RAISE "raise"

/* annotations.c: folds the redoubt.* annotations into `policy`, which is the pass's. */
void apply_annotations(const struct pass *pass, const struct spec *spec, struct policy *policy);
extern const struct json_type annotated_setting_type;

/* Whether this is the container that only holds a Kubernetes pod's namespaces open. */
bool is_pause_container(const struct spec *spec);

/* credentials.c: who a process is, and what it may do. */
void restrict_process(const struct pass *pass, const struct spec *spec, struct process *process);

/* limits.c */
void limit_new_container(const struct pass *pass, struct spec *spec);
void limit_update(const struct pass *pass, const struct cpu_resources *now,
		  struct resources *update);

/* namespaces.c */
void restrict_namespaces(const struct pass *pass, struct spec *spec, struct hardening *hardening);

/* devices.c */
void restrict_devices(const struct pass *pass, struct spec *spec);
void restrict_device_rules(const struct pass *pass, struct device_rules *rules);
void restrict_bound_device(const struct pass *pass, const struct source_facts *source);

/* mounts.c */
void restrict_mounts(const struct pass *pass, struct spec *spec);

/* binds.c: which sources are dangerous. */
struct bind_judge *bind_judge_new(const struct pass *pass);

/* Why a bind is dangerous, as words that follow "which"; NULL when it is not. */
const char *bind_danger(struct bind_judge *judge, const struct source_facts *source, bool recursive,
			bool writable);
