#!/usr/bin/env bats
# `explain --all` on containerd's own containers, and a policy of one's own under `ctr`.

load ../helpers
load ../own-policy

teardown() {
	local id
	for id in $(ctr tasks list --quiet); do ctr tasks delete --force "$id" || true; done
	ctr containers list --quiet | xargs --no-run-if-empty ctr containers delete
}

survey() { "$REDOUBT" explain --all --format json | jq -r '.containers[] | "\(.engine) \(.name) \(.runtime) \(.policy) \(.processes)"'; }

@test "explain --all lists the tasks that run, under whatever runtime" {
	ctr run --detach "$BUSYBOX" quiet sleep 1000
	ctr run --detach "$BUSYBOX" writer sh -c 'echo x >/home/db; exec sleep 1000'
	ctr run --detach --runtime io.containerd.redoubt.v2 "$BUSYBOX" moved sleep 1000
	ctr run --detach "$BUSYBOX" ended true
	eventually prints 'containerd default/moved redoubt hardened 1
containerd default/quiet runc hardened 1
containerd default/writer runc persistent 1' survey
}

@test "setup --policy gives ctr a runtime of that name" {
	install_policy containerd --config /run/other.toml --policy - --name homely <<<'{"scratch": {"extra_paths": ["/home"]}}'
	ctr run --rm --runtime io.containerd.redoubt-homely.v2 "$BUSYBOX" box sh -c 'touch /home/file && ! touch /file'
}
