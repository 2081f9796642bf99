/* What hardening refuses, what it narrows, and what annotations, exec and update can change. */
#include "policy_trial.h"

#include <sched.h>

#define PROCESS(members) "'process':{'args':['sh'],'cwd':'/'," members "}"
#define RESOURCES(members) "'linux':{'resources':{" members "}}"
#define MOUNT(type, destination, options)                                                          \
	"'mounts':[{'type':'" type "','source':'/srv/none','destination':'" destination            \
	"','options':[" options "]}]"
#define NAMESPACES(more) "'namespaces':[" OTHER_NAMESPACES more "]"
#define USER_NAMESPACE(host_id, size)                                                              \
	"'linux':{" NAMESPACES(                                                                    \
		",{'type':'network'},{'type':'user'}") ","                                         \
						       "'uidMappings':[{'containerID':0,'hostID'"  \
						       ":" #host_id ",'size':" #size "}],"         \
						       "'gidMappings':[{'containerID':0,'hostID':" \
						       "100000,'size':" #size "}]}"

#define NO_PRIORITY "kernel.no_priority", "{'kernel':{'no_priority':false}}"

/* clang-format off */
static const struct {
	const char *config, *setting, *way_out;
} refusals[] = {
	{PROCESS("'capabilities':{'ambient':['CAP_NET_ADMIN']}"),
	 "capabilities.allow", "{'capabilities':{'allow':['NET_ADMIN']}}"},
	{PROCESS("'capabilities':{'bounding':['sys_admin']}"),
	 "capabilities.allow", "{'capabilities':{'restricted':false}}"},
	{PROCESS("'scheduler':{'policy':'SCHED_FIFO','priority':1}"),
	 "kernel.allow_realtime", "{'kernel':{'allow_realtime':true}}"},
	{PROCESS("'ioPriority':{'class':'IOPRIO_CLASS_RT'}"),
	 "kernel.allow_realtime", "{'kernel':{'allow_realtime':true}}"},
	{PROCESS("'rlimits':[{'type':'RLIMIT_RTPRIO','hard':9,'soft':0}]"),
	 "kernel.allow_realtime", "{'kernel':{'allow_realtime':true}}"},
	{RESOURCES("'cpu':{'realtimeRuntime':1000}"),
	 "kernel.allow_realtime", "{'kernel':{'allow_realtime':true}}"},
	{"'linux':{" NAMESPACES("") "}",
	 "namespaces.allow_host", "{'namespaces':{'allow_host':['network']}}"},
	{"'linux':{" NAMESPACES(",{'type':'network','path':'/proc/thread-self/ns/net'}") "}",
	 "namespaces.allow_host", "{'namespaces':{'allow_host':['network']}}"},
	{"'linux':{'namespaces':[{'type':'network'},{'type':'pid'},{'type':'ipc'},{'type':'uts'},"
	 "{'type':'mount','path':'/srv/none'}]}",
	 "namespaces.allow_host", "{'namespaces':{'allow_host':['mount']}}"},
	{USER_NAMESPACE(0, 65536), "remap", "{'remap':false}"},
	{"'linux':{" NAMESPACES(",{'type':'network'},{'type':'user','path':'/proc/self/ns/user'}") "}",
	 "remap", "{'remap':false}"},
	{USER_NAMESPACE(1000, 1), "non_root", "{'non_root':false}"},
	{USER_NAMESPACE(1000, 9) ",'Linux':{'sysctl':{'user.max_user_namespaces':'9'}}",
	 "namespaces.allow_nested", "{'namespaces':{'allow_nested':true}}"},
	{"'linux':{'sysctl':{'net.ipv4.conf.all.route_localnet':'1'}}",
	 "network.filter", "{'network':{'filter':false}}"},
	{"'linux':{'devices':[{'path':'/dev/null','type':'c','major':10,'minor':229}]}",
	 "list \"c 10:229\" under devices.allow", "{'devices':{'allow':['c 10:229']}}"},
	{RESOURCES("'devices':[{'allow':true,'type':'b','major':8,'access':'r'}]"),
	 "list \"b 8:*\" under devices.allow", "{'devices':{'allow':['b 8:*']}}"},
	{RESOURCES("'devices':[{'allow':true,'type':'c','major':1,'access':'r'}]"),
	 "devices.allow", "{'devices':{'allow':['c 1:*']}}"},
	{RESOURCES("'devices':[{'allow':true,'major':1,'minor':3,'access':'m'}]"),
	 "devices.allow", "{'devices':{'allow':['c *:*','b *:*']}}"},
	{"'linux':{'netDevices':{'eth1':{}}}",
	 "devices.allow_network", "{'devices':{'allow_network':['eth1']}}"},
	{MOUNT("ext4", "/mnt", ""), "mounts.allow_types", "{'mounts':{'allow_types':['ext4']}}"},
	{MOUNT("overlay", "/mnt", "'lowerdir=/etc:/root'"),
	 "mounts.allow_types", "{'mounts':{'allow_types':['overlay']}}"},
	{MOUNT("tmpfs", "/", "'remount','rw'"),
	 "mounts.allow_types", "{'mounts':{'allow_types':['remount']}}"},
	{MOUNT("proc", "/mnt", ""), "mounts.allow_unmasked", "{'mounts':{'allow_unmasked':true}}"},
	{MOUNT("sysfs", "/mnt", ""), "mounts.allow_unmasked", "{'mounts':{'allow_unmasked':true}}"},
	{MOUNT("bind", "/mnt", "'rshared'"), "mounts.allow_shared", "{'mounts':{'allow_shared':true}}"},
	{"'linux':{'rootfsPropagation':'shared'}",
	 "mounts.allow_shared", "{'mounts':{'allow_shared':true}}"},
	{"'Root':{'path':'/proc/self/root'}",
	 "mounts.allow_read_only", "{'mounts':{'allow_read_only':['/']}}"},
	{RESOURCES("'memory':{'limit':268435457}"), "memory.max", "{'memory':{'max':'257m'}}"},
	{RESOURCES("'memory':{'limit':-1}"),
	 "memory.max", "{'memory':{'max':'none','no_swap':false}}"},
	{RESOURCES("'unified':{'memory.max':'1G'}"), "memory.max", "{'memory':{'max':'1g'}}"},
	{RESOURCES("'unified':{'memory.max':'1\\nmax'}"),
	 "memory.max", "{'memory':{'max':'none','no_swap':false}}"},
	{RESOURCES("'cpu':{'quota':50001}"), "cpu.max", "{'cpu':{'max':1}}"},
	{RESOURCES("'cpu':{'quota':50000,'period':50000}"), "cpu.max", "{'cpu':{'max':1}}"},
	{RESOURCES("'unified':{'cpu.max':'10000 10000'}"), "cpu.max", "{'cpu':{'max':1}}"},
	{RESOURCES("'unified':{'cgroup.procs':'1'}"),
	 "kernel.allow_cgroup_files", "{'kernel':{'allow_cgroup_files':['cgroup.procs']}}"},
	{RESOURCES("'unified':{'cpuset.cpus.partition':'root'}"),
	 "kernel.allow_cgroup_files", "{'kernel':{'allow_cgroup_files':['cpuset.cpus.partition']}}"},
	{RESOURCES("'unified':{'cpu.uclamp.min':'max'}"),
	 "kernel.allow_cgroup_files", "{'kernel':{'allow_cgroup_files':['cpu.uclamp.min']}}"},
	{RESOURCES("'unified':{'io.prio.class':'promote-to-rt'}"),
	 "kernel.allow_realtime", "{'kernel':{'allow_realtime':true}}"},
	{RESOURCES("'unified':{'io.prio.class':'restrict-to-be'}"), NO_PRIORITY},
	{RESOURCES("'memory':{'disableOOMKiller':true}"), NO_PRIORITY},
	{RESOURCES("'network':{'priorities':[{'name':'eth0','priority':6}]}"), NO_PRIORITY},
	{"'linux':{'intelRdt':{'closID':'gold'}}", NO_PRIORITY},
	{PROCESS("'scheduler':{'policy':'SCHED_OTHER','nice':-1}"), NO_PRIORITY},
	{PROCESS("'rlimits':[{'type':'RLIMIT_NICE','hard':21,'soft':0}]"), NO_PRIORITY},
	{PROCESS("'selinuxLabel':'system_u:system_r:spc_t:s0'"),
	 "kernel.allow_labels", "{'kernel':{'allow_labels':['spc_t']}}"},
	{PROCESS("'selinuxLabel':'system_u:system_r:container_runtime_t:s0'"),
	 "kernel.allow_labels", "{'kernel':{'allow_labels':['container_runtime_t']}}"},
	{"'hooks':{'poststop':[{'path':'/bundle/rootfs/bin/clean'}]}",
	 "the program of a hook", "{'mounts':{'allow_read_only':['/bundle/rootfs']}}"},
	{"'Root':{'path':'/root'}", "mounts.allow_read_only", "{'mounts':{'allow_read_only':['/root']}}"},
	{"'annotations':{'org.systemd.property.TasksMax':'uint64 9999'}",
	 "kernel.allow_systemd_properties", "{'kernel':{'allow_systemd_properties':['TasksMax']}}"},
	{"'linux':{'seccomp':{'defaultAction':'SCMP_ACT_ALLOW','listenerPath':'/srv/agent',"
	 "'syscalls':[{'names':['mkdir'],'action':'SCMP_ACT_NOTIFY'}]}}",
	 "kernel.allow_seccomp_listener", "{'kernel':{'allow_seccomp_listener':true}}"},
};
/* clang-format on */

TEST(each_refusal_names_a_setting_that_lifts_it_alone)
{
	for (size_t i = 0; i < ARRAY_SIZE(refusals); i++) {
		const char *config = refusals[i].config;

		assert_refusal(trial_harden(trial_new(arena, err, "untrusted", "{}", config)), err,
			       refusals[i].setting);
		assert_succeeds(trial_harden(
			trial_new(arena, err, "untrusted", refusals[i].way_out, config)));
	}
}

TEST(the_policy_that_ends_a_refusal_lifts_it)
{
	for (size_t i = 0; i < ARRAY_SIZE(refusals); i++) {
		const char *config = refusals[i].config;
		const char *advised;

		assert_int_equal(trial_harden(trial_new(arena, err, "untrusted", "{}", config)),
				 -1);
		advised = strstr(err->text, "{\"version\"");
		if (advised)
			assert_succeeds(trial_harden(trial_new(
				arena, err, "untrusted", arena_strdup(arena, advised), config)));
		else
			assert_true(strstr(err->text, "; correct \"") ||
				    strstr(err->text, "; write a plain number"));
	}
}

TEST(compat_changes_nothing_and_looks_at_nothing)
{
	for (size_t i = 0; i < ARRAY_SIZE(refusals); i++) {
		struct trial *trial = trial_new(arena, err, "compat", "{}", refusals[i].config);
		const char *before;

		assert_null(trial_gather(trial)->sources);
		before = encoded(arena, &spec_type, &trial->spec);
		assert_succeeds(trial_harden(trial));
		assert_string_equal(encoded(arena, &spec_type, &trial->spec), before);
		assert_int_equal(trial->changes.count + trial->host.mounts.count, 0);
		assert_memory_equal(&trial->hardening, &(struct hardening){0},
				    sizeof(trial->hardening));
	}
}

/* clang-format off */
static const struct {
	const char *policy, *config, *outcome;
} narrowings[] = {
	{"hardened", "", "'memory':{'limit':4294967296,'swap':8589934592},'pids':{'limit':1024}"},
	{"hardened", "", "'noNewPrivileges':true"},
	{"hardened", "", "{'type':'cgroup'}"},
	{"hardened", "", "'/proc/kcore'"},
	{"hardened", "", "'/proc/sysrq-trigger'"},
	{"hardened", "", "ip_unprivileged_port_start':'0','net.ipv4.ping_group_range':'0 65535'"},
	{"hardened", "'linux':{'sysctl':{'net/ipv4/ip_unprivileged_port_start':'80'}}",
	 "start':'80','net.ipv4.ping_group_range'"},
	{"hardened", USER_NAMESPACE(1000, 1024), "ping_group_range':'0 1023'"},
	{"hardened", RESOURCES("'pids':{'limit':-1}"), "'pids':{'limit':32768}"},
	{"hardened", RESOURCES("'pids':{'limit':2048}"), "'pids':{'limit':2048}"},
	{"hardened", RESOURCES("'unified':{'pids.max':'max'}"), "'pids':{'limit':32768}}"},
	{"hardened", RESOURCES("'memory':{'limit':0,'swap':1048576}"), "'limit':1048576"},
	{"hardened", RESOURCES("'memory':{'limit':-1}"), "'limit':4294967296,'swap':8589934592"},
	{"hardened", RESOURCES("'memory':{'limit':1048576,'swap':-1}"), "'swap':2097152"},
	{"hardened", RESOURCES("'unified':{'memory.max':'max','memory.swap.max':'max'}"),
	 "'swap':8589934592},'pids':{'limit':1024}}"},
	{"hardened", RESOURCES("'unified':{'memory.min':'1','io.prio.class':'idle'}"),
	 "'unified':{'memory.min':'1','io.prio.class':'idle'}"},
	{"hardened", PROCESS("'oomScoreAdj':-1000"), "'oomScoreAdj':-999"},
	{"hardened", PROCESS("'oomScoreAdj':-997"), "'oomScoreAdj':-997"},
	{"hardened", PROCESS("'selinuxLabel':'u:r:container_t:s0'"), "container_t"},
	{"hardened", MOUNT("tmpfs", "/mnt", "'nosuid'"), "['nosuid']"},
	{"ephemeral", PROCESS("'capabilities':{'bounding':['CAP_NET_RAW','CAP_SETFCAP'],"
			      "'permitted':['CAP_NET_RAW','CAP_SETFCAP']}"),
	 "{'bounding':['CAP_NET_RAW','CAP_SETFCAP'],'permitted':['CAP_SETFCAP']}"},
	{"untrusted", PROCESS("'oomScoreAdj':-997"), "'oomScoreAdj':0"},
	{"untrusted", RESOURCES("'unified':{'memory.min':'1','memory.low':'max'}"), "'limit':64}}"},
	{"untrusted", RESOURCES("'memory':{'reservation':4096}"), "'limit':268435456,'swap'"},
	{"untrusted", MOUNT("tmpfs", "/mnt", ""), "['size=52428800']"},
	{"untrusted", MOUNT("tmpfs", "/mnt", "'size=1m','mode=1,size=0k'"), "0k','size=52428800']"},
	{"untrusted", MOUNT("tmpfs", "/mnt", "'size=1m','nr_blocks=0'"), "=0','size=52428800']"},
	{"untrusted", MOUNT("tmpfs", "/mnt", "'size=99m'"), "['size=99m']"},
	{"untrusted", MOUNT("devpts", "/dev/pts", ""), "['max=256']"},
	{"hardened", RESOURCES("'devices':[{'allow':true,'type':'c','major':5,'minor':1}]"),
	 "'resources':{'memory'"},
	{"hardened", PROCESS("'capabilities':{'bounding':['CAP_MKNOD','CAP_KILL','CAP_NET_RAW'],"
			     "'ambient':['CAP_SETFCAP']}"),
	 "'capabilities':{'bounding':['CAP_KILL']}"},
	{"hardened", MOUNT("bind", "/mnt", "'rbind','suid'"), "['rbind','suid','rnosuid','rnodev']"},
	{"hardened", MOUNT("bind", "/mnt", "'ro','rrw'"), "['ro','rrw','rnosuid','rnodev','rro']"},
	{"hardened", MOUNT("sysfs", "/sys", "'rw'"), "['rw','ro']"},
	{"hardened", MOUNT("cgroup", "/sys/fs/cgroup", "'ro','rrw'"), "['ro','rrw','ro','rro']"},
	{"untrusted", "", "'user':{'uid':65534,'gid':65534}"},
	{"untrusted", USER_NAMESPACE(1000, 1024), "'user':{'uid':1023,'gid':1023}"},
	{"untrusted", PROCESS("'user':{'uid':7,'gid':0,'additionalGids':[0,10]}"),
	 "'user':{'uid':7,'gid':65534,'additionalGids':[10]}"},
	{"untrusted", PROCESS("'capabilities':{'ambient':['CAP_SETUID']}"), "'capabilities':{}"},
	{"untrusted", "", "'memory':{'limit':268435456,'swap':268435456}"},
	{"untrusted", RESOURCES("'memory':{'limit':1048576,'swap':-1}"), "'swap':1048576"},
	{"untrusted", RESOURCES("'unified':{'memory.swap.max':'max'}"), "'memory.swap.max':'0'"},
	{"untrusted", RESOURCES("'cpu':{'quota':-1,'period':20000}"), "'quota':10000"},
	{"untrusted", RESOURCES("'pids':{'limit':2048}"), "'pids':{'limit':64}"},
};
/* clang-format on */

TEST(what_engines_send_unasked_is_narrowed)
{
	for (size_t i = 0; i < ARRAY_SIZE(narrowings); i++) {
		struct trial *trial =
			trial_new(arena, err, narrowings[i].policy, "{}", narrowings[i].config);

		assert_succeeds(trial_harden(trial));
		assert_contains(encoded(arena, &spec_type, &trial->spec),
				requote(arena, narrowings[i].outcome));
	}
}

TEST(a_ban_on_swap_needs_a_memory_limit)
{
	assert_refusal(
		trial_harden(trial_new(arena, err, "untrusted", "{'memory':{'max':'none'}}", "")),
		err, "memory.no_swap");
}

TEST(scratch_space_gives_way_to_the_config)
{
	struct trial *trial =
		trial_new(arena, err, "ephemeral", "{'scratch':{'extra_paths':['/x']}}",
			  MOUNT("tmpfs", "/var", ""));

	assert_succeeds(trial_harden(trial));
	assert_int_equal(trial->hardening.rootfs, ROOTFS_EPHEMERAL);
	assert_string_equal(text_join(arena, &trial->hardening.scratch_paths, " "), "/tmp /run /x");
	trial->spec.root.readonly = true;
	assert_succeeds(trial_harden(trial));
	assert_int_equal(trial->hardening.rootfs, ROOTFS_READ_ONLY);
}

TEST(scratch_space_is_kept_only_where_the_policy_says_so)
{
	static const struct {
		const char *policy, *settings, *config;
		bool kept;
	} rows[] = {
		{"hardened", "{}", "", true},
		{"hardened", "{}", "'annotations':{'redoubt.scratch.keep':'false'}", false},
		{"hardened", "{'rootfs':'ephemeral'}", "", false},
		{"persistent", "{}", "", false},
		{"ephemeral", "{'scratch':{'keep':true}}", "", false},
		{"untrusted", "{}", "", false},
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct trial *trial =
			trial_new(arena, err, rows[i].policy, rows[i].settings, rows[i].config);

		assert_succeeds(trial_harden(trial));
		assert_int_equal(trial->hardening.keep_scratch, rows[i].kept);
	}
}

TEST(ids_are_kept_only_under_a_remap)
{
	struct trial *plain = trial_new(arena, err, "hardened", "{'keep_ids':true}", "");
	struct trial *own =
		trial_new(arena, err, "hardened", "{'keep_ids':true}", USER_NAMESPACE(1000, 9));

	assert_succeeds(trial_harden(plain) | trial_harden(own));
	assert_true(plain->hardening.keep_ids && !own->hardening.keep_ids);
}

TEST(root_is_remapped_only_where_nothing_else_did_it)
{
	struct trial *plain = trial_new(arena, err, "hardened", "{}", "");
	struct trial *own = trial_new(arena, err, "hardened", "{}", USER_NAMESPACE(1000, 9));
	struct trial *rootless = trial_new(arena, err, "hardened", "{}", "");

	rootless->host.privileged = rootless->host.initial_user_namespace = false;
	assert_succeeds(trial_harden(plain) | trial_harden(own) | trial_harden(rootless));
	assert_true(plain->hardening.remap && plain->hardening.forbid_namespaces);
	assert_true(!own->hardening.remap && !own->hardening.forbid_namespaces);
	assert_string_equal(pairs_get(&own->spec.platform.sysctl, "user.max_user_namespaces"), "0");
	assert_true(!rootless->hardening.remap && !rootless->hardening.forbid_namespaces);
	assert_string_equal(pairs_get(&rootless->spec.platform.sysctl, "net.ipv4.ping_group_range"),
			    "0 0");
}

TEST(sysctls_of_a_network_in_use_stay)
{
	struct trial *made = trial_new(
		arena, err, "hardened", "{}",
		"'linux':{" NAMESPACES(",{'type':'network','path':'/run/netns/none'}") "}");
	struct trial *used = trial_new(
		arena, err, "hardened", "{}",
		"'linux':{" NAMESPACES(",{'type':'network','path':'/proc/0/ns/net'}") "}");

	assert_succeeds(trial_harden(made) | trial_harden(used));
	assert_int_equal(made->spec.platform.sysctl.count, 2);
	assert_int_equal(used->spec.platform.sysctl.count, 0);
	assert_true(spec_namespace(&used->spec, CLONE_NEWNET)->judged.known);
}

TEST(apparmor_replaces_only_an_engines_profile)
{
	static const struct pair rows[] = {
		{NULL, "redoubt-default"},
		{"unconfined", "redoubt-default"},
		{"docker-default", "redoubt-default"},
		{"containers-default-0.50.1", "redoubt-default"},
		{"custom", "custom"},
	};
	struct trial *trial;

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct process exec = {.apparmor_profile = "unconfined"};

		trial = trial_new(arena, err, "hardened", "{}", "");
		trial->spec.process->apparmor_profile = rows[i].key;
		trial_gather(trial)->apparmor = true;
		assert_succeeds(trial_harden(trial));
		assert_string_equal(trial->spec.process->apparmor_profile, rows[i].value);
		assert_succeeds(harden_exec(arena, &trial->policy, &trial->hardening, &trial->spec,
					    &exec, err));
		assert_string_equal(exec.apparmor_profile, rows[i].value);
	}
	trial = trial_new(arena, err, "hardened", "{}", "");
	assert_succeeds(trial_harden(trial));
	assert_null(trial->spec.process->apparmor_profile);
	assert_contains(encoded(arena, &changes_type, &trial->changes),
			"\"apparmor\",\"text\":\"off");
	assert_refusal(
		trial_harden(trial_new(arena, err, "hardened", "{'apparmor':'required'}", "")), err,
		"apparmor");
}

static struct trial *annotated(struct arena *arena, struct error *err, const char *policy,
			       const char *settings, const char *key, const char *value)
{
	return trial_new(arena, err, policy, settings,
			 arena_printf(arena, "'annotations':{'redoubt.%s':'%s'}", key, value));
}

TEST(annotations_tighten_and_loosen_only_what_is_open)
{
	static const char loose[] =
		"{'rootfs':'ephemeral','scratch':{'extra_paths':['/a']},'capabilities':{'allow':"
		"['NET_RAW']},'seccomp':{'allow':['ptrace'],'profile':'strict','allow_set_id':"
		"false},'network':{'allow':"
		"['192.0.2.1','192.0.2.2']}}";
	static const struct {
		const char *key, *tighter, *looser;
	} rows[] = {
		{"rootfs", "read-only", "as-configured"},
		{"scratch.size", "none", "51m"},
		{"scratch.extra_paths", "", "/a,/b"},
		{"scratch.keep", NULL, "true"},
		{"non_root", NULL, "false"},
		{"no_new_privs", NULL, "false"},
		{"pids.max", "63", "none"},
		{"memory.max", "255m", "257m"},
		{"memory.no_swap", NULL, "false"},
		{"cpu.max", "0.25", "1"},
		{"deadline", "9s", "none"},
		{"seccomp.profile", "untrusted", "none"},
		{"seccomp.allow", "", "ptrace, bpf"},
		{"seccomp.allow_32bit", NULL, "true"},
		{"seccomp.allow_set_id", NULL, "true"},
		{"network.filter", NULL, "false"},
		{"network.allow", "192.0.2.2", "192.0.2.0/24"},
		{"capabilities.allow", "", "SYS_ADMIN"},
	};

	for (size_t i = 0; i < 2 * ARRAY_SIZE(rows); i++) {
		const char *key = rows[i / 2].key;
		const char *value = i % 2 ? rows[i / 2].looser : rows[i / 2].tighter;
		struct trial *trial = annotated(arena, err, "untrusted", loose, key, value ?: "");
		struct policy before = trial->policy;

		if (!value)
			continue;
		if (i % 2) {
			assert_refusal(trial_harden(trial), err, "under open_to_annotations");
			assert_memory_equal(&trial->policy, &before, sizeof(before));
			strings_add(arena, &trial->policy.open_annotations, key);
			before = trial->policy;
		}
		assert_succeeds(trial_harden(trial));
		assert_string_not_equal(encoded(arena, &policy_type, &trial->policy),
					encoded(arena, &policy_type, &before));
	}
	assert_refusal(trial_harden(annotated(arena, err, "hardened", "{}", "dedline", "1")), err,
		       "the nearest is redoubt.deadline");
	assert_refusal(trial_harden(annotated(arena, err, "hardened", "{}", "policy", "compat")),
		       err, "unknown");
	assert_refusal(trial_harden(annotated(arena, err, "hardened", "{}", "deadline", "soon")),
		       err, "expected a time");
	assert_refusal(trial_harden(annotated(arena, err, "hardened", "{}", "memory.max", "1%")),
		       err, "expected a size");
}

TEST(no_image_can_claim_to_be_a_pause_container)
{
	static const char id[] = "80f5e45010a881df58db6c67d6c8df54a37a754f3865187ca7d17b281fb0f3ab";
	static const struct {
		const char *type, *sandbox_id, *cgroup;
		uint64_t deadline_ms;
	} rows[] = {
		{"sandbox", id, id, 0},
		{"container", id, id, 10000},
		{"sandbox", id, "7a567a8f8180a3adf99df879dd323d3e", 10000},
		{"sandbox", "b", id, 10000},
		{"sandbox", "", id, 10000},
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct trial *trial = trial_new(arena, err, "untrusted", "{}", "");
		struct pairs *annotations = &trial->spec.annotations;

		pairs_set(arena, annotations, "io.kubernetes.cri.container-type", rows[i].type);
		pairs_set(arena, annotations, "io.kubernetes.cri.sandbox-id", rows[i].sandbox_id);
		trial->spec.platform.cgroups_path = arena_printf(arena, "/pod/%s", rows[i].cgroup);
		assert_succeeds(trial_harden(trial));
		assert_int_equal(trial->hardening.deadline_ms, rows[i].deadline_ms);
	}
}

TEST(an_update_stays_under_the_ceilings)
{
	/* The outcome is the hardened update, or the setting that refuses it. */
	static const struct pair rows[] = {
		{"{}", "{}"},
		{"{'memory':{'limit':0},'cpu':{'quota':0}}",
		 "{'memory':{'limit':0},'cpu':{'quota':0}}"},
		{"{'pids':{'limit':-1}}", "{'pids':{'limit':64}}"},
		{"{'memory':{'limit':4096}}", "{'memory':{'limit':4096,'swap':4096}}"},
		{"{'memory':{'swap':-1}}", "{}"},
		{"{'cpu':{'quota':1000}}", "{'cpu':{'quota':1000,'period':100000}}"},
		{"{'cpu':{'period':200000}}", "{'cpu':{'quota':50000,'period':200000}}"},
		{"{'cpu':{'period':50000}}", "cpu.max"},
		{"{'cpu':{'quota':-1}}", "{'cpu':{'quota':50000,'period':100000}}"},
		{"{'unified':{'cpu.max':'max'}}", "cpu.max"},
		{"{'memory':{'limit':-1}}", "memory.max"},
		{"{'unified':{'memory.max':'max'}}", "memory.max"},
		{"{'devices':[{'allow':true}]}", "devices.allow"},
	};
	struct trial *trial = trial_new(arena, err, "untrusted", "{}", "");

	assert_succeeds(trial_harden(trial));
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct resources update = {0};
		struct resources wanted = {0};
		int result;

		decode_over(trial, rows[i].key, &resources_type, &update);
		result = trial_update(trial, &update);
		if (rows[i].value[0] != '{') {
			assert_refusal(result, err, rows[i].value);
			continue;
		}
		assert_succeeds(result);
		decode_over(trial, rows[i].value, &resources_type, &wanted);
		assert_string_equal(encoded(arena, &resources_type, &update),
				    encoded(arena, &resources_type, &wanted));
	}
}

TEST(a_quota_that_systemd_rounded_up_does_not_refuse_an_update_of_the_period)
{
	struct trial *trial = trial_new(arena, err, "hardened", "{'cpu':{'max':0.125}}", "");
	const struct cpu_resources now = {.quota = {13000, true}, .period = {100000, true}};
	struct resources same = {.cpu.period = {100000, true}};
	struct resources shorter = {.cpu.period = {99000, true}};

	assert_succeeds(
		harden_resources(arena, &trial->policy, &trial->hardening, &now, &same, err));
	assert_int_equal(same.cpu.quota.value, 12500);
	assert_refusal(
		harden_resources(arena, &trial->policy, &trial->hardening, &now, &shorter, err),
		err, "cpu.max");
}

TEST(an_update_keeps_a_default_that_has_no_ceiling)
{
	struct trial *trial = trial_new(arena, err, "hardened", "{'cpu':{'default':1}}", "");
	struct resources update = {.cpu.quota = {-1, true}};

	assert_succeeds(trial_harden(trial));
	assert_succeeds(trial_update(trial, &update));
	assert_int_equal(update.cpu.quota.value, 100000);
}

RUN_TESTS(cmocka_unit_test(each_refusal_names_a_setting_that_lifts_it_alone),
	  cmocka_unit_test(the_policy_that_ends_a_refusal_lifts_it),
	  cmocka_unit_test(compat_changes_nothing_and_looks_at_nothing),
	  cmocka_unit_test(what_engines_send_unasked_is_narrowed),
	  cmocka_unit_test(a_ban_on_swap_needs_a_memory_limit),
	  cmocka_unit_test(scratch_space_gives_way_to_the_config),
	  cmocka_unit_test(scratch_space_is_kept_only_where_the_policy_says_so),
	  cmocka_unit_test(ids_are_kept_only_under_a_remap),
	  cmocka_unit_test(root_is_remapped_only_where_nothing_else_did_it),
	  cmocka_unit_test(sysctls_of_a_network_in_use_stay),
	  cmocka_unit_test(apparmor_replaces_only_an_engines_profile),
	  cmocka_unit_test(annotations_tighten_and_loosen_only_what_is_open),
	  cmocka_unit_test(no_image_can_claim_to_be_a_pause_container),
	  cmocka_unit_test(a_quota_that_systemd_rounded_up_does_not_refuse_an_update_of_the_period),
	  cmocka_unit_test(an_update_keeps_a_default_that_has_no_ceiling),
	  cmocka_unit_test(an_update_stays_under_the_ceilings))
