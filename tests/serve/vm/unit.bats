#!/usr/bin/env bats
# The systemd unit, on cgroup v2. It installs into /etc, so it is for the virtual machine.

load ../helpers

@test "the unit serves, holds its sandboxes, and outlives a job's and its own death" {
	[ "${REDOUBT_VM:-}" = 1 ] || fail "not in the virtual machine"
	sed "s|@bindir@|${SERVE%/*}|" "$HERE/../../deploy/serve/redoubt-serve.service.in" \
		>/etc/systemd/system/redoubt-serve.service
	echo "REDOUBT_SERVE_FLAGS=\"--listen 127.0.0.1:8750 --tokens $PWD/tokens --languages $PWD/sh.json" \
		"--state $PWD/state --workers 1 --pool 1 --policy $PWD/slow.json\"" >/etc/default/redoubt-serve
	echo '{"extends": "untrusted", "deadline": "10m"}' >slow.json
	ln -s /dev/null log
	systemctl start redoubt-serve || fail "$(journalctl --unit redoubt-serve)"
	run_sh 'exec tail /dev/zero' '"limits": {"memory": "16m"}'
	answered 200 '.verdict == "memory"'

	submit 'sleep 600'
	running=$JOB
	submit 'echo later'
	await_program sleep
	expect_in "$(cat "/proc/$(pgrep --exact sleep)/cgroup")" /system.slice/redoubt-serve.service/
	systemctl kill --kill-whom main --signal KILL redoubt-serve
	wait_until eval '[ "$(systemctl show --value --property NRestarts,ActiveState redoubt-serve | xargs)" = "1 active" ]'
	await "$JOB"
	answered 200 '.stdout == "later\n"'
	await "$running"
	answered 200 '.status == "interrupted"'

	systemctl stop redoubt-serve
	expect "$(systemctl show --value --property Result redoubt-serve)" success
}
