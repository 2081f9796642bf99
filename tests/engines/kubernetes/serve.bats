#!/usr/bin/env bats
# The job service's manifest. This cluster has no volumes, DNS or image of the service, so the
# test makes a replica's pod itself, from the StatefulSet's template and this machine's files.

load helpers

@test "a replica of the job service runs a job, and names itself in its Location" {
	kube() { kubectl --namespace redoubt-serve "$@"; }
	kubectl apply --filename "$BATS_TEST_DIRNAME/../../../deploy/serve/kubernetes/service.yaml"
	kube create secret generic redoubt-serve-tokens --from-literal 'tokens=test 0123456789abcdef'
	eventually kube get serviceaccount default
	kube get statefulset redoubt-serve --output json | jq --arg program "${REDOUBT%/*}/redoubt-serve" '
		{usr: "/usr", lib: "/lib", lib64: "/lib64", serve: $program} as $borrowed | .spec.template |
		. + {apiVersion: "v1", kind: "Pod"} | .metadata.name = "redoubt-serve-0" |
		.spec.volumes += [{name: "state", emptyDir: {}},
			($borrowed | to_entries[] | {name: .key, hostPath: {path: .value}})] |
		.spec.containers[0] |= . + {image: "localhost/busybox:test", imagePullPolicy: "Never",
			command: ["/serve"], volumeMounts: (.volumeMounts +
				[$borrowed | keys[] | {name: ., mountPath: "/\(.)", readOnly: true}])}' |
		kube create --filename -
	kube wait --for condition=Ready --timeout "${PATIENCE}s" pod/redoubt-serve-0 ||
		fail "$(kube logs redoubt-serve-0)" "$(kube events)"
	address=$(kube get pod redoubt-serve-0 --output 'jsonpath={.status.podIP}')
	run curl --silent --include --noproxy '*' --header 'Authorization: Bearer 0123456789abcdef' \
		--data '{"language": "python", "code": "print(6*7)"}' "$address:8750/v1/jobs?wait=true"
	expect_in "$output" '"stdout":"42\n"'
	expect_in "$output" 'Location: http://redoubt-serve-0.replicas.redoubt-serve.svc:8750/v1/jobs/'
	# The ids of the node's own redoubt begin at 0x70000000.
	run curl --silent --noproxy '*' --header 'Authorization: Bearer 0123456789abcdef' \
		--data '{"language": "sh", "code": "head -n 1 /proc/self/uid_map"}' "$address:8750/v1/jobs?wait=true"
	expect_json "$output" '.stdout | [scan("[0-9]+") | tonumber] | .[1] + 65536 <= 1879048192'
	kube delete pod redoubt-serve-0
}
