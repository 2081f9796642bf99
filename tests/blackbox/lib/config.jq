# Shorthands for the filters of `config`. Relative sources are in the bundle. Options and other
# lists are strings of words: bind("shared"; "/mnt"; "rbind ro").

def words: split(" ") | map(select(. != ""));

def args($list): .process.args = $list;
def user($uid; $gid): .process.user = {uid: $uid, gid: $gid};

# Grants these capabilities and no others to a process that runs as root.
def caps($names):
  ($names | words | map("CAP_" + .)) as $set
  | .process.capabilities = {bounding: $set, effective: $set, permitted: $set};

def mount($type; $source; $destination; $options):
  .mounts += [{type: $type, source: $source, destination: $destination, options: ($options | words)}];
def bind($source; $destination; $options): mount("bind"; $source; $destination; $options);
def tmpfs($destination; $options): mount("tmpfs"; "tmpfs"; $destination; $options);
def share: bind("shared"; "/shared"; "bind");

def without_namespace($type): .linux.namespaces |= map(select(.type != $type));
def namespace($type): without_namespace($type) | .linux.namespaces += [{type: $type}];
def namespace($type; $path): namespace($type) | .linux.namespaces[-1].path = $path;

def id_map($inside; $outside; $size): [{containerID: $inside, hostID: $outside, size: $size}];

# Root is 100000:200000 on the host.
def userns:
  namespace("user")
  | .linux.uidMappings = id_map(0; 100000; 65536)
  | .linux.gidMappings = id_map(0; 200000; 65536);

def hook($kind; $script): .hooks[$kind] += [{path: "/bin/sh", args: ["sh", "-ec", $script]}];

def rlimit($type; $soft; $hard): .process.rlimits += [{type: $type, soft: $soft, hard: $hard}];

def limits($resources): .linux.resources *= $resources;

# A filter that allows all but what its rules name.
def seccomp($rules): .linux.seccomp = {defaultAction: "SCMP_ACT_ALLOW", syscalls: $rules};
