#include "policy/guarded_paths.h"

#define SYSTEM_FILES (GUARD_WRITES | GUARD_ITS_MOUNTS)
#define HOMES (GUARD_WHOLE | GUARD_EACH_CHILD | GUARD_ITS_MOUNTS)

/* A container's own files lie deeper: a child such as "containers" holds everyone's. */
#define ENGINE_STATE (GUARD_WHOLE | GUARD_CHILDREN)

static const struct named_value etc_parts[] = {
	{"shadow* gshadow* security/opasswd* sudoers* krb5.keytab sssd .git", GUARD_SECRET},
	{"redoubt-serve etcd k0s rancher docker/key.json docker/certs.d", GUARD_SECRET},
	{"credstore* cryptsetup-keys.d ipsec.secrets NetworkManager/system-connections",
	 GUARD_SECRET},
	/* Whoever names one key has chosen it. */
	{"ssl/private pki/tls/private pki/CA/private wireguard", GUARD_WHOLE},
	{0},
};

static const struct named_value ssh_parts[] = {
	{"*.pub ssh_config ssh_config.d ssh_known_hosts", GUARD_BUT_READABLE},
	{"*", GUARD_SECRET},
	{0},
};

const struct named_value home_parts[] = {
	{".ssh/*.pub .ssh/known_hosts .gitconfig .gitignore* .inputrc .tmux.conf .vimrc",
	 GUARD_BUT_READABLE},
	/* Most are credentials, histories or start-up files. Directories are caches and data. */
	{".*", GUARD_FILE},
	{".ssh .gnupg .password-store .pki .local/share/keyrings .local/share/kwalletd .mozilla "
	 ".thunderbird .config/google-chrome .config/chromium .config/op .config/sops",
	 GUARD_SECRET},
	{".aws .azure .config/gcloud .gsutil .oci .aliyun .config/doctl .config/hcloud "
	 ".config/openstack .config/rclone .pulumi/credentials* .terraform.d/credentials*",
	 GUARD_SECRET},
	{".docker .kube .minikube .talos .config/containers .config/helm .config/gh .config/hub "
	 ".config/glab-cli .config/git/credentials .cargo/credentials* .gem/credentials "
	 ".subversion/auth",
	 GUARD_SECRET},
	{".bashrc.d .profile.d .zshrc.d .config/fish .config/autostart .config/environment.d "
	 ".config/systemd .local/share/systemd",
	 GUARD_SECRET},
	{"bin .local/bin .cargo/bin .config/git .config/nvim .vim .emacs.d .oh-my-zsh",
	 GUARD_WRITES},
	{".local/share/docker/* .local/share/containers/storage/* .local/share/containerd/*/* "
	 ".local/share/nerdctl/*/*/* .local/share/buildkit/*",
	 GUARD_WHOLE},
	{0},
};

/* One named volume, layer or file of a container passes. */
const struct named_value engine_parts[] = {
	{"containers/* volumes/* pods/*/volumes etchosts/* *-containers/*/userdata", GUARD_WHOLE},
	{"overlay*/* fuse-overlayfs/* vfs/dir btrfs/subvolumes zfs/graph "
	 "runc-*/snapshots/snapshots buildkit/executor",
	 GUARD_WHOLE},
	{"rootfs/*", GUARD_WHOLE | GUARD_BINDS_ONLY},
	{"io.containerd.*/* io.containerd.runtime.*/*/*", GUARD_WHOLE},
	{"containers/*/*.json *-containers/*/userdata/config.json "
	 "io.containerd.runtime.*/*/*/config.json pki swarm secrets runc runtime-runc",
	 GUARD_SECRET},
	{"image io.containerd.content.*", GUARD_WRITES},
	{0},
};

static const struct named_value session_parts[] = {
	{"systemd bus gnupg keyring ssh* libvirt podman docker.sock redoubt runc crun "
	 "containers/auth.json",
	 GUARD_SECRET},
	{"containers/* docker/* containerd/*", GUARD_WHOLE},
	{0},
};

static const struct named_value run_parts[] = {
	{"dbus docker.sock podman crio buildkit", GUARD_WHOLE},
	{"credentials cloud-init libvirt runc crun redoubt", GUARD_SECRET},
	{"systemd", GUARD_WHOLE | GUARD_WRITES},
	{"log/journal", GUARD_WRITES},
	{0},
};

static const struct named_value log_parts[] = {
	{"audit journal pods containers auth.log* secure* syslog* messages* [bw]tmp*",
	 GUARD_WRITES},
	{0},
};

static const struct named_value library_parts[] = {
	{"sss cloud systemd/credential.secret systemd/coredump", GUARD_SECRET},
	{"libvirt/qemu lxd/* incus/*", GUARD_WHOLE},
	{"dpkg rpm", GUARD_WRITES},
	{0},
};

static const struct named_value k3s_parts[] = {
	{"server agent/*.key agent/*.kubeconfig", GUARD_SECRET},
	{"agent/*", GUARD_WHOLE},
	{"data", GUARD_WRITES},
	{0},
};

static const struct named_value k0s_parts[] = {
	{"pki etcd db manifests", GUARD_SECRET},
	{"bin", GUARD_WRITES},
	{"containerd/*/* kubelet/pods/*/volumes", GUARD_WHOLE},
	{0},
};

static const struct named_value snap_parts[] = {
	{"microk8s/*/credentials microk8s/*/certs microk8s/*/args microk8s/*/var/kubernetes",
	 GUARD_SECRET},
	{"microk8s/*/var/lib/containerd/*/* microk8s/*/run/containerd/*/* "
	 "microk8s/*/var/lib/kubelet/pods/*/volumes docker/*/var-lib-docker/* lxd/*/lxd/*",
	 GUARD_WHOLE},
	{0},
};

static const struct named_value nerdctl_parts[] = {{"*/*/*", GUARD_WHOLE}, {0}};
static const struct named_value spool_parts[] = {{"cron at", GUARD_WRITES}, {0}};
static const struct named_value root_parts[] = {{"swapfile swap.img", GUARD_WHOLE}, {0}};

const struct guard guarded_paths[] = {
	{"/", GUARD_WHOLE | GUARD_TREE, root_parts},
	{"/proc", GUARD_SECRET},
	{"/sys", GUARD_SECRET},
	{"/dev", GUARD_WHOLE | GUARD_WRITES | GUARD_OWN_FILES},
	{"/etc", GUARD_WHOLE | SYSTEM_FILES | GUARD_TREE, etc_parts},
	{"/etc/ssh", GUARD_WHOLE, ssh_parts},
	{"/etc/kubernetes", GUARD_SECRET},
	{"/etc/redoubt", GUARD_SECRET},
	{"/root", GUARD_WHOLE | GUARD_TREE, home_parts},
	{"/home", HOMES | GUARD_TREE, home_parts},
	{"/usr", SYSTEM_FILES},
	{"/boot", SYSTEM_FILES},
	{"/bin", GUARD_WRITES},
	{"/sbin", GUARD_WRITES},
	{"/lib", GUARD_WRITES},
	{"/lib64", GUARD_WRITES},
	{"/opt/cni/bin", GUARD_WRITES},
	{"/run", GUARD_WHOLE, run_parts},
	{"/run/user", GUARD_WHOLE | GUARD_EACH_CHILD, session_parts},
	{"/run/docker", ENGINE_STATE, engine_parts},
	{"/run/containerd", ENGINE_STATE, engine_parts},
	{"/run/containers/storage", ENGINE_STATE, engine_parts},
	{"/run/k0s/containerd", ENGINE_STATE, engine_parts},
	{"/run/k3s/containerd", ENGINE_STATE, engine_parts},
	{"/var/lib/docker", ENGINE_STATE, engine_parts},
	{"/var/lib/buildkit", ENGINE_STATE, engine_parts},
	{"/var/lib/containerd", ENGINE_STATE, engine_parts},
	{"/var/lib/containers/storage", ENGINE_STATE, engine_parts},
	{"/var/lib/kubelet", ENGINE_STATE, engine_parts},
	{"/var/lib/k0s", ENGINE_STATE, k0s_parts},
	{"/var/lib/nerdctl", ENGINE_STATE, nerdctl_parts},
	{"/var/lib/rancher", GUARD_WHOLE | GUARD_EACH_CHILD, k3s_parts},
	{"/var/lib/rancher/k3s/agent/containerd", ENGINE_STATE, engine_parts},
	{"/var/lib/rancher/rke2/agent/containerd", ENGINE_STATE, engine_parts},
	{"/var/lib/etcd", GUARD_SECRET},
	{"/var/lib/redoubt", GUARD_WHOLE | GUARD_WRITES},
	{"/var/lib/redoubt/jobs", GUARD_SECRET},
	{"/var/lib/redoubt/mcp", GUARD_SECRET},
	{"/var/lib/redoubt/workspaces.v1", GUARD_SECRET},
	{"/var/lib", 0, library_parts},
	{"/var/log", GUARD_WRITES_WHOLE, log_parts},
	{"/var/snap", GUARD_WHOLE, snap_parts},
	{"/var/spool", 0, spool_parts},
	{0},
};
