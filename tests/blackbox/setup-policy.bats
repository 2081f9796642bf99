#!/usr/bin/env bats
# `setup --policy`, on a mock system. The engines' own lanes run containers under such a policy.

load helpers

DAEMON=sys/etc/docker/daemon.json
POLICIES=sys/etc/redoubt/policies
SETUP=(setup --sysroot sys --bindir /bin)

new_system() {
	install -D /dev/null sys/bin/redoubt
	install /dev/null sys/bin/containerd-shim-redoubt-v2
	ln -s redoubt sys/bin/redoubt-learn
	# shellcheck disable=SC2034
	RT=("$REDOUBT")
	mkdir tmp
	export TMPDIR=$WORK/tmp
}

set_up() { rt "${SETUP[@]}" "$@"; }

# changes_nothing TEXT ARG...: setup fails with TEXT, and leaves no trace.
changes_nothing() {
	local before
	before=$(find sys tmp -mindepth 1 -printf '%p %s\n')
	rt_fails 1 "$1" "${SETUP[@]}" docker "${@:2}"
	expect "$(find sys tmp -mindepth 1 -printf '%p %s\n')" "$before"
}

@test "setup --policy installs a file, links it and registers it with each engine" {
	new_system
	printf '\xef\xbb\xbf{\r\n\t"pids": {"default": 99}\r\n}\r\n' >web.json
	set_up docker --policy web.json --dry-run
	expect_in "$output" "Would write /etc/redoubt/policies/web.json" "Would make the link /bin/redoubt-web"
	[ ! -e sys/etc ]
	umask 077
	set_up docker --policy web.json
	expect_in "$output" "systemctl reload docker" "To use it: docker run --runtime redoubt-web"
	cmp web.json $POLICIES/web.json
	expect "$(stat -c %a $POLICIES/web.json $POLICIES) $(readlink sys/bin/redoubt-web)" $'644\n755 redoubt'
	expect_json "$(<$DAEMON)" '.runtimes["redoubt-web"].path == "/bin/redoubt-web"'
	local engine
	for engine in containerd podman crio; do
		set_up "$engine" --policy web.json
		grep -rq '"/bin/redoubt-web"' "sys/etc/${engine/podman/containers}"
		set_up "$engine"
		expect_in "$output" "Nothing to change."
	done
	expect "$(readlink sys/bin/containerd-shim-redoubt-web-v2)" containerd-shim-redoubt-v2
	expect "$(ls -A tmp)" ""
}

@test "setup --policy replaces a policy without a reload, and keeps the old one" {
	new_system
	set_up docker --policy - --name web <<<'{"pids": {"default": 99}}'
	set_up docker --policy - --name web <<<'{"capabilities": {"allow": ["NET_ADMIN"]}}'
	expect_in "$output" "there is nothing to reload" 'CAP_NET_ADMIN, which has no effect without "remap": false'
	expect_file $POLICIES/web.json.bak '{"pids": {"default": 99}}'
	echo '{"extends": "web", "remap": false}' >other.json
	use_policy other.json
	set_up docker
	expect_in "$output" "a container's root is the host's" "--runtime redoubt-other"
}

@test "setup --policy changes nothing for a policy or a name that would not work" {
	new_system
	set_up docker --policy - --name base <<<'{"network": {"filter": true}}'
	set_up docker --policy - --name heir <<<'{"extends": "base", "network": {"allow": ["192.0.2.1"]}}'
	install /dev/null sys/bin/redoubt-taken
	local name text reason
	while IFS='|' read -r name text reason; do
		printf '%b' "$text" >"$name.json"
		changes_nothing "$reason" --policy "$name.json"
	done <<-'END'
		web|{"pids": {"maxx": 5}}|policy web.json: pids.maxx: unknown key
		web|{"seccomp": {"allow": ["ptrase"]}}|the nearest is "ptrace"
		web|{"extends": "./parent.json"}|install the policy that it extends first
		web||web.json
		web|{\0}|is not UTF-8 text
		base|{"extends": "heir"}|cannot replace one that it extends
		base|{}|that would break the policy heir
		hardened|{}|is a built-in policy
		serve|{}|redoubt-serve is a program
		taken|{}|/bin/redoubt-taken is in the way
		my web|{}|cannot name a runtime
		a.b|{}|cannot name a runtime
	END
	changes_nothing "cannot name a runtime" --policy web.json --name ../../x
	changes_nothing "needs --name" --policy -
	changes_nothing "missing.json" --policy missing.json
	changes_nothing 'the nearest is "learn"' --policy lern
	echo '{}' >plain
	changes_nothing "give ./plain" --policy plain
	changes_nothing "one --policy at a time" --policy heir --policy base
	echo '{}' >web.json
	echo '{,}' >$DAEMON
	changes_nothing "daemon.json: line 1" --policy web.json
}

@test "setup registers learn only on request, keeps it until it is removed, and never as a default" {
	new_system
	local engine directory
	for engine in docker containerd podman crio; do
		directory=sys/etc/${engine/podman/containers}
		set_up "$engine"
		expect "$(grep -rl redoubt-learn "$directory")" ""
		set_up "$engine" --policy learn
		expect_in "$output" "not for hostile code"
		set_up "$engine"
		expect_in "$output" "Nothing to change."
		grep -rq --exclude='*.bak*' /bin/redoubt-learn "$directory"
		set_up "$engine" --remove --policy redoubt-learn
		expect_in "$output" "No runtime redoubt-redoubt-learn was there"
		set_up "$engine" --remove --policy learn
		expect "$(grep -rl --exclude='*.bak*' redoubt-learn "$directory")" ""
		grep -rq --exclude='*.bak*' '"/bin/redoubt"' "$directory"
	done
	echo '{"default-runtime": "redoubt-learn"}' >$DAEMON
	changes_nothing "not for hostile code" --policy learn
}
