/* What binds keep out, and the everyday binds that they must let through. All files are mocks. */
#include "policy_trial.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define POD "d81f8dcc-57f5-4792-86d6-ae36c353669f"

/* `sources` has spaces between them. Each gets `top` put before it. */
static void assert_each(struct trial *trial, const char *top, const char *sources,
			const char *options, const char *why)
{
	struct strings each = text_split(trial->arena, sources, " ");
	size_t others = trial->spec.mounts.count;

	FOR_EACH(source, &each) {
		const char *path = arena_printf(trial->arena, "%s%s", top, *source);

		trial_bind(trial, path, "/mnt", options);
		if (why && trial_harden(trial) == 0)
			assert_string_equal(path, "a refused source");
		assert_verdict(trial, why);
		trial->spec.mounts.count = others;
	}
}

static const char *const homes[] = {"/root", "/home/mock-user"};

TEST(the_hosts_secrets_are_refused)
{
	struct trial *trial = trial_new(arena, err, "hardened", "{}", "");

	assert_each(
		trial, "",
		"/etc/shadow /etc/shadow- /etc/gshadow /etc/sudoers.d /etc/ssh "
		"/etc/ssh/ssh_host_rsa_key /etc/kubernetes /etc/kubernetes/admin.conf /etc/redoubt "
		"/etc/redoubt/tokens /etc/ssl /etc/ssl/private /etc/pki/tls /var/lib/etcd "
		"/var/lib/etcd/member/snap /var/lib/redoubt /var/lib/redoubt/jobs/jobs.db /home "
		"/var/lib/redoubt/workspaces.v1/all /var/lib/redoubt/mcp/workspaces "
		"/etc/.git /run/cloud-init "
		"/run/redoubt/other /run/libvirt /run/user/1000 /run/user/1000/systemd",
		"rbind ro", "mounts.allow_read_only");
	for (size_t i = 0; i < ARRAY_SIZE(homes); i++) {
		assert_each(
			trial, homes[i],
			"/ /.ssh /.ssh/id_ed25519 /.aws /.aws/credentials /.kube /.docker /.gnupg "
			"/.config /.config/gcloud /.config/systemd/user /.local /.local/share",
			"rbind ro", "mounts.allow_read_only");
		assert_each(trial, homes[i], "/.local/bin /bin /.ssh/known_hosts", "rbind",
			    "make the bind read-only");
	}
	assert_each(trial, "", "/var/log /var/log/journal /var/log/auth.log /var/lib/dpkg", "rbind",
		    "make the bind read-only");
}

TEST(a_homes_dot_files_are_refused_but_not_its_dot_directories)
{
	struct trial *trial = binding(arena, err, "{}", "/home/mock-user/.bashrc", "bind ro");

	trial_gather(trial)->sources[0].mode = S_IFREG;
	assert_verdict(trial, "is one of the host's /home/mock-user/.*");
}

TEST(everyday_binds_pass)
{
	struct trial *trial = trial_new(arena, err, "hardened", "{}", "");

	assert_each(
		trial, "",
		"/etc/localtime /etc/timezone /etc/passwd /etc/group /etc/hosts /etc/resolv.conf "
		"/etc/machine-id /etc/os-release /etc/ssl/certs /etc/ssl/private/site.key "
		"/etc/pki/tls/certs /etc/pki/tls/private/site.key /etc/pki/ca-trust "
		"/etc/letsencrypt "
		"/etc/nginx /etc/myapp/config.yml /etc/ssh/ssh_known_hosts /usr/share/zoneinfo "
		"/usr/share/fonts /lib/modules /var/log /var/log/journal "
		"/run/systemd/resolve/resolv.conf",
		"bind ro", NULL);
	assert_each(trial, "",
		    "/srv/data /opt/app /mnt/disk /var/www /var/log/myapp /var/log/myapp.log "
		    "/var/backups "
		    "/var/lib/postgresql/data /var/lib/mysql /var/cache/myapp /run/postgresql "
		    "/run/mysqld "
		    "/var/lib/docker/overlay2/build-cache/diff "
		    "/run/user/1000/pulse /var/lib/docker/volumes/data/_data "
		    "/var/lib/rancher/k3s/storage/pvc-1 "
		    "/var/snap/microk8s/common/default-storage/pvc-1 "
		    "/var/lib/kubelet/plugins/csi.example "
		    "/var/lib/nerdctl/1935db59/volumes/default/data/_data "
		    "/var/lib/k0s/kubelet/pods/" POD "/volumes/kubernetes.io~empty-dir/data",
		    "rbind", NULL);
	for (size_t i = 0; i < ARRAY_SIZE(homes); i++) {
		assert_each(trial, homes[i],
			    "/project /project/.git /project/.env /go/pkg/mod /.cache /.cache/pip "
			    "/.m2 /.npm "
			    "/.gradle /.cargo/registry /.ollama /.config/myapp /.local/share/myapp "
			    "/.local/share/containers/storage/volumes/data/_data",
			    "bind", NULL);
		assert_each(trial, homes[i], "/.gitconfig /.ssh/known_hosts /.ssh/id_rsa.pub",
			    "bind ro", NULL);
	}
}

TEST(engines_state_is_refused_at_its_usual_places)
{
	assert_each(trial_new(arena, err, "hardened", "{}", ""), "/var/",
		    "lib/containerd/io.containerd.snapshotter.v1.overlayfs/snapshots "
		    "lib/containerd/io.containerd.grpc.v1.cri/sandboxes lib/docker/containers/" ID
		    " lib/docker/containers/" ID "/config.v2.json lib/docker/swarm/certificates "
		    "lib/kubelet/pods/" POD " lib/kubelet/pki/kubelet.key lib/nerdctl "
		    "lib/nerdctl/1935db59/volumes/default lib/buildkit "
		    "lib/buildkit/runc-overlayfs/snapshots "
		    "lib/k0s lib/k0s/pki/ca.key lib/k0s/kubelet/pods snap/microk8s "
		    "snap/microk8s/common "
		    "snap/microk8s/7/credentials/client.config "
		    "snap/microk8s/common/var/lib/kubelet/pods",
		    "rbind ro", "mounts.allow_read_only");
}

TEST(a_moved_engine_is_found_from_the_configs_own_paths)
{
	static const struct {
		const char *own, *others;
	} rows[] = {
		{"/containers/" ID "/hosts", "/volumes /overlay2 /containers"},
		{"/overlay2/" ID "/merged", "/volumes"},
		{"/overlay-containers/" ID "/userdata/hosts", "/overlay /volumes"},
		{"/io.containerd.grpc.v1.cri/sandboxes/" ID "/hostname",
		 "/io.containerd.snapshotter.v1.overlayfs/snapshots"},
		{"/pods/" POD "/etc-hosts", "/pods /pki"},
	};

	for (size_t i = 0; i < 2 * ARRAY_SIZE(rows); i++) {
		struct trial *trial = trial_new(arena, err, "hardened", "{}", "");
		const char *own = arena_printf(arena, "/mock/disk/engine%s", rows[i / 2].own);

		assert_each(trial, "/mock", "/disk", "rbind ro", NULL);
		if (i % 2)
			trial->spec.root.path = own;
		else
			trial_bind(trial, own, "/etc/hosts", "bind");
		assert_each(trial, "/mock", "/ /disk /disk/engine", "rbind ro",
			    "/mock/disk/engine");
		assert_each(trial, "/mock/disk/engine", rows[i / 2].others, "rbind ro",
			    "/mock/disk/engine");
		assert_each(trial, "/mock/disk", "/data /engine/beside", "rbind", NULL);
	}
}

TEST(another_engine_is_found_from_the_mount_table)
{
	struct trial *trial = binding(arena, err, "{}", "/mock/disk", "bind ro");

	assert_non_null(host_mounts(&trial->host, err));
	*list_add(arena, &trial->host.mounts) = (struct mount_entry){
		.id = UINT32_MAX,
		.root = "/",
		.point = "/mock/run/rootfs",
		.type = "overlay",
		.super_options = "rw,upperdir=/mock/disk/io.containerd.snapshotter.v1.overlayfs/"
				 "snapshots/7/fs"};
	assert_verdict(trial, "is the host's /mock/disk");
}

TEST(the_audit_log_and_hooks_cannot_be_written)
{
	struct trial *trial = trial_new(arena, err, "hardened", "{}",
					"'hooks':{'prestart':[{'path':'/mock/hooks/run'}],"
					"'startContainer':[{'path':'/mock/inside/run'}]}");

	trial->paths.audit_log = "/mock/logs/audit.jsonl";
	assert_each(trial, "/mock", "/logs /logs/audit.jsonl", "bind", "redoubt's audit log");
	assert_each(trial, "/mock", "/hooks /hooks/run", "bind", "the program of a hook");
	assert_each(trial, "/mock", "/logs /hooks", "bind ro", NULL);
	assert_each(trial, "/mock", "/logs/app /inside", "bind", NULL);
}

#define BUNDLE "/mock/store/overlay-containers/" ID "/userdata"
#define IMAGE "/mock/store/overlay/" ID "/merged"

TEST(an_overlay_passes_only_as_podmans_mount_of_an_image)
{
	static const struct pair rows[] = {
		{"lowerdir=" IMAGE ":" BUNDLE "/overlay/1/lower private", NULL},
		{"lowerdir=" IMAGE ",upperdir=" BUNDLE "/overlay/1/upper,workdir=" BUNDLE
		 "/overlay/1/work",
		 NULL},
		{"lowerdir=" IMAGE ":/etc", "mounts.allow_types"},
		{"lowerdir=" IMAGE "/link", "mounts.allow_types"},
		{"lowerdir=/mock/store/overlay/../merged", "mounts.allow_types"},
		{"lowerdir=" IMAGE ",upperdir=/etc", "mounts.allow_types"},
		{"lowerdir=" IMAGE " lowerdir+=/etc", "mounts.allow_types"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct trial *trial = binding(arena, err, "{}", "overlay", rows[i].key);

		trial->paths.bundle = BUNDLE;
		trial->spec.mounts.items[0].type = "overlay";
		assert_verdict(trial, rows[i].value);
		assert_true(rows[i].value ||
			    strings_contain(&trial->spec.mounts.items[0].options, "rnosuid"));
	}
}

static int mock_socket(struct arena *arena, const char *top, const char *name, struct error *err)
{
	const char *path = arena_printf(arena, "%s/%s", top, name);
	AUTO_CLOSE int parent = directory_open_or_make(path_parent(arena, path), 0755, err);
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	int mock = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	assert_succeeds(parent);
	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	assert_int_equal(bind(mock, (struct sockaddr *)&address, sizeof(address)), 0);
	return mock;
}

TEST(an_agents_socket_that_a_container_left_behind_does_not_lock_it_out)
{
	AUTO_REMOVE const char *top = temporary_directory(arena);

	close(mock_socket(arena, top, ".gnupg/S.gpg-agent", err));
	assert_verdict(binding(arena, err, "{}", top, "rbind"), NULL);
	close(mock_socket(arena, top, "run/docker.sock", err));
	assert_verdict(binding(arena, err, "{}", top, "rbind"), "docker.sock");
}

TEST(control_sockets_are_found_at_any_depth_and_databases_pass)
{
	static const struct {
		const char *name;
		bool refused, passes_alone;
	} rows[] = {
		{"run/docker.sock", true},	{"var/run/containerd/containerd.sock.ttrpc", true},
		{"libvirt-sock", true},		{"virtqemud-sock-ro", true},
		{"1000/systemd/private", true}, {"ssh-XXXXXX/agent.4711", true},
		{"tmux-0/default", true},	{"tmux-0/sub/app.sock", false},
		{"postfix/private", false},	{"php/php-fpm.sock", false},
		{".s.PGSQL.5432", false, true}, {"mysqld/mysqld.sock", false, true},
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		AUTO_REMOVE const char *top = temporary_directory(arena);
		AUTO_CLOSE int mock = mock_socket(arena, top, rows[i].name, err);
		const char *path = arena_printf(arena, "%s/%s", top, rows[i].name);

		assert_succeeds(mock);
		assert_verdict(binding(arena, err, "{}", top, "rbind ro"),
			       rows[i].refused ? rows[i].name : NULL);
		assert_verdict(binding(arena, err, "{}", path, "bind"),
			       rows[i].passes_alone ? NULL : "is a socket");
		assert_int_equal(link(path, arena_printf(arena, "%s/redis.sock", top)), 0);
		assert_each(trial_new(arena, err, "hardened", "{}", ""), top, "/redis.sock", "bind",
			    "is a socket");
	}
}

TEST(in_a_large_tree_a_listening_socket_is_still_found)
{
	AUTO_REMOVE const char *top = temporary_directory(arena);
	AUTO_CLOSE int mock = -1;

	for (int i = 0; i < 100; i++)
		assert_int_equal(mkdir(arena_printf(arena, "%s/%d", top, i), 0700), 0);
	assert_int_equal(mkdir(arena_printf(arena, "%s/7/run", top), 0700), 0);
	assert_verdict(binding(arena, err, "{}", top, "rbind"), NULL);
	mock = mock_socket(arena, top, "7/run/docker.sock", err);
	assert_true(mock >= 0);
	assert_verdict(binding(arena, err, "{}", top, "rbind"),
		       "holds the socket 7/run/docker.sock");
}

RUN_TESTS(cmocka_unit_test(an_overlay_passes_only_as_podmans_mount_of_an_image),
	  cmocka_unit_test(an_agents_socket_that_a_container_left_behind_does_not_lock_it_out),
	  cmocka_unit_test(the_hosts_secrets_are_refused),
	  cmocka_unit_test(a_homes_dot_files_are_refused_but_not_its_dot_directories),
	  cmocka_unit_test(everyday_binds_pass),
	  cmocka_unit_test(engines_state_is_refused_at_its_usual_places),
	  cmocka_unit_test(a_moved_engine_is_found_from_the_configs_own_paths),
	  cmocka_unit_test(another_engine_is_found_from_the_mount_table),
	  cmocka_unit_test(the_audit_log_and_hooks_cannot_be_written),
	  cmocka_unit_test(control_sockets_are_found_at_any_depth_and_databases_pass),
	  cmocka_unit_test(in_a_large_tree_a_listening_socket_is_still_found))
