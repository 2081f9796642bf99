#!/usr/bin/env bats
# `explain --all` on a pod that runs under runc.

load helpers

teardown() { kubectl delete pod surveyed --grace-period 1; }

survey() {
	"$REDOUBT" explain --all --format json | jq -r '.containers[] | select(.pod == "default/surveyed")
		| "\(.engine) \(.name) \(.runtime) \(.policy) \(.pod_policy)"'
}

@test "explain --all names a pod's containers, and the policy that fits them all" {
	jq -n --arg image "$BUSYBOX" '{apiVersion: "v1", kind: "Pod", metadata: {name: "surveyed"},
		spec: {containers: {quiet: "true", writer: "echo x >/home/db"} | to_entries
			| map({name: .key, $image, imagePullPolicy: "Never", command: ["sh", "-c", .value + "; sleep 1000"]})}}' |
		kubectl apply --filename -
	ready surveyed
	eventually prints 'kubernetes default/surveyed/(pause) runc hardened persistent
kubernetes default/surveyed/quiet runc hardened persistent
kubernetes default/surveyed/writer runc persistent persistent' survey
}
