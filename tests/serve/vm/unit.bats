#!/usr/bin/env bats
# The systemd units, on cgroup v2. It installs into /etc, so it is for the virtual machine.

load ../helpers
load ../e2b

install_units() {
	[ "${REDOUBT_VM:-}" = 1 ] || fail "not in the virtual machine"
	for unit in redoubt-{serve,workspaces}.service; do
		sed "s|@bindir@|${SERVE%/*}|" "$HERE/../../deploy/serve/$unit.in" >"/etc/systemd/system/$unit"
	done
	cp "$HERE/../../deploy/serve/redoubt-workspaces.slice" /etc/systemd/system
	echo "REDOUBT_SERVE_FLAGS=\"--listen 127.0.0.1:8750 --tokens $PWD/tokens --languages $PWD/sh.json" \
		"--state $PWD/state --workers 1 --drain 0 $*\"" >/etc/default/redoubt-serve
	ln -s /dev/null log
	systemctl daemon-reload
	systemctl start redoubt-serve || fail "$(journalctl --unit redoubt-serve --unit redoubt-workspaces)"
}

crash_unit() {
	systemctl kill --kill-whom main --signal KILL redoubt-serve
	wait_until eval '[ "$(systemctl show --value --property NRestarts,ActiveState redoubt-serve | xargs)" = "1 active" ]'
}

@test "workspaces lie in a bounded slice, outlive the unit, and are saved when their own stops" {
	install_units --pool 0
	wire leave_behind >kept
	await_program cat
	group=$(cat "/proc/$(pgrep --exact cat)/cgroup")
	expect_in "$group" /redoubt.slice/redoubt-workspaces.slice/redoubt-workspaces.service/
	expect_match "$(cat /sys/fs/cgroup/redoubt.slice/redoubt-workspaces.slice/memory.max)" '^[0-9]+$'
	crash_unit
	wire find_again 1 <kept
	systemctl restart redoubt-serve
	wire find_again 1 <kept
	systemctl stop redoubt-workspaces
	expect "$(sandboxes)" ''
	systemctl start redoubt-serve
	wire find_again 0 <kept
	systemctl stop redoubt-workspaces
	expect "$(systemctl show --value --property Result redoubt-serve redoubt-workspaces | xargs)" 'success success'
}

@test "quotas, snapshots and a workspace's limit on memory work on cgroup v2" {
	echo '{"templates": {"base": {"limits": {"memory": "64m"}},
		"large": {"limits": {"memory": "192m"}}}}' >templates.json
	start_e2b --templates templates.json --quota-workspaces 3 --quota-memory 256m \
		--quota-snapshots 3m --max-timeout 4m
	wire quotas
}

@test "the unit serves, holds its sandboxes, and outlives a job's and its own death" {
	echo '{"extends": "untrusted", "deadline": "10m"}' >slow.json
	install_units --pool 1 --policy "$PWD/slow.json"
	run_sh 'exec tail /dev/zero' '"limits": {"memory": "16m"}'
	answered 200 '.verdict == "memory"'

	submit 'sleep 600'
	running=$JOB
	submit 'echo later'
	wait_until pgrep --full --exact "sleep 600" >pid
	expect_in "$(cat "/proc/$(cat pid)/cgroup")" /system.slice/redoubt-serve.service/
	crash_unit
	await "$JOB"
	answered 200 '.stdout == "later\n"'
	await "$running"
	answered 200 '.status == "interrupted"'

	systemctl stop redoubt-serve redoubt-workspaces
	expect "$(systemctl show --value --property Result redoubt-serve)" success
}
