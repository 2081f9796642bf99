/*
 * The systemd driver: the container is a transient scope. systemd makes its cgroup around a process
 * that exists already; from there on all goes as without systemd, which is only kept informed.
 */
#pragma once

#include "cgroup/settings.h"

/* Names the unit, and returns its cgroup as an absolute cgroupsPath. */
const char *systemd_plan(struct arena *arena, const struct host *host,
			 const struct cgroup_request *request, struct systemd_unit *unit,
			 struct error *err);

/* Refuses the annotations, limits and device rules that could not become properties. */
int systemd_check(struct arena *arena, const struct cgroup *cgroup, const struct spec *spec,
		  const struct settings_list *settings, struct error *err);

int systemd_start(struct arena *arena, const struct cgroup *cgroup,
		  const struct cgroup_request *request, const struct settings_list *settings,
		  pid_t pid, struct error *err);

int systemd_update(struct arena *arena, const struct cgroup *cgroup,
		   const struct settings_list *settings, struct error *err);

/* For a user who may not move a process there from where it is. */
int systemd_attach(const struct systemd_unit *unit, pid_t pid, struct error *err);

/* A unit that is gone is no error, nor is a manager that is. One in another slice is left. */
int systemd_stop(const struct systemd_unit *unit, struct error *err);
