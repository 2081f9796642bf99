# shellcheck shell=bash disable=SC2034
# The black-box helpers, with the policy gvisor. Run these tests with
#
#     tests/tools/with-runsc tests/tools/box bats tests/gvisor

# shellcheck source=tests/blackbox/helpers.bash
. "${BASH_SOURCE[0]%/*}/../blackbox/helpers.bash"

eval "plain_$(declare -f setup)"

setup() {
	plain_setup
	use_policy gvisor
}

# gvisor_with JSON: a policy that extends gvisor with these keys.
gvisor_with() {
	own_policy "{\"extends\": \"gvisor\", $1}"
}

# Sets PIDS to those of the host's processes that are in $PID's cgroup.
host_processes() {
	cgroup_of pids
	mapfile -t PIDS <"$CGROUP/cgroup.procs"
}

# no_guest_process TEXT: no command line on gVisor's kernel has it.
no_guest_process() {
	rt exec "$ID" ps -o args
	[[ $output != *"$1"* ]]
}
