/* The steps of hardening, which harden.c puts in order. */
#pragma once

#include "policy/pass.h"

/* annotations.c: folds the redoubt.* annotations into `policy`, which is the pass's. */
void apply_annotations(const struct pass *pass, const struct spec *spec, struct policy *policy);

/* For a container's first process, and for exec. */
void restrict_capabilities(const struct pass *pass, struct process *process);
void restrict_credentials(const struct pass *pass, const struct spec *spec,
			  struct process *process);
void restrict_process_priority(const struct pass *pass, const struct spec *spec,
			       struct process *process);
void avoid_crash_handler(const struct pass *pass, const struct spec *spec,
			 struct hardening *hardening);
void forbid_core_dumps(const struct pass *pass, const struct spec *spec, struct process *process);

/* For the cgroup, at create and at update. */
void restrict_cgroup_files(const struct pass *pass, struct resources *resources);
void restrict_cgroup_priority(const struct pass *pass, struct resources *resources,
			      const struct intel_rdt *rdt);
void limit_new_container(const struct pass *pass, struct spec *spec, struct hardening *hardening);
void limit_huge_pages(const struct pass *pass, struct resources *resources,
		      struct hardening *hardening);
void default_lifted_quota(const struct pass *pass, const struct cpu_resources *now,
			  struct cpu_resources *cpu);
void limit_update(const struct pass *pass, const struct cpu_resources *now,
		  struct resources *update);

bool will_remap(const struct policy *policy, const struct host_facts *facts,
		const struct spec *spec);
void restrict_namespaces(const struct pass *pass, struct spec *spec, struct hardening *hardening);

void resolve_drivers(struct arena *arena, struct policy *policy); /* into devices.allow */
void restrict_devices(const struct pass *pass, struct spec *spec);
void restrict_device_rules(const struct pass *pass, struct device_rules *rules);
void restrict_bound_device(const struct pass *pass, const struct source_facts *source);

void restrict_mounts(const struct pass *pass, struct spec *spec);
void mask_kernel_files(const struct pass *pass, struct spec *spec);
void cap_mounts(const struct pass *pass, struct spec *spec, struct hardening *hardening);

/* set_id.c */
void mark_exposed_places(const struct pass *pass, struct spec *spec, struct hardening *hardening);
void choose_set_id_judging(struct hardening *hardening);
