/* The steps of hardening, which harden.c puts in order. None calls another. */
#pragma once

#include "policy/pass.h"

/* annotations.c: folds the redoubt.* annotations into `policy`, which is the pass's. */
void apply_annotations(const struct pass *pass, const struct spec *spec, struct policy *policy);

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
