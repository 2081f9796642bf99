/*
 * The traffic filter: BPF programs on the container's v2 cgroup, so that it holds in whatever
 * network an engine attaches. Two judge every packet, in and out. Two more judge connect(), only
 * so that a denied one fails at once: TCP takes a dropped SYN for a lost one.
 */
#pragma once

#include "cgroup/bpf.h"
#include "cgroup/cgroup.h"

/* `hook` is BPF_CGROUP_INET_INGRESS, _EGRESS, BPF_CGROUP_INET4_CONNECT or _INET6_CONNECT. */
struct bpf_code traffic_filter_compile(struct arena *arena, const struct traffic_policy *policy,
				       enum bpf_attach_type hook);

/* Both do nothing for a policy that is NULL or does not filter. */
int traffic_filter_check(const struct host *host, const struct cgroup *cgroup,
			 const struct traffic_policy *policy, struct error *err);
int traffic_filter_apply(struct arena *arena, const struct cgroup *cgroup,
			 const struct traffic_policy *policy, struct error *err);
