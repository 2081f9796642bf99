#!/usr/bin/env bats
# The service's manifest. This cluster has no volumes, DNS or image of the service, so the tests
# make the pods themselves, from the manifest's templates and this machine's files.

load helpers

TOKEN='Authorization: Bearer 0123456789abcdef'
NODE=10.99.0.1

kube() { kubectl --namespace redoubt-serve "$@"; }

# start_pod NAME OWNER PROGRAM JQ-FILTER: from the owner's template, with PROGRAM as /program.
# Sets $address.
start_pod() {
	kube get "$2" --output json | jq --arg name "$1" --arg program "$3" '
		{usr: "/usr", lib: "/lib", lib64: "/lib64", program: $program} as $borrowed | .spec.template |
		. + {apiVersion: "v1", kind: "Pod"} | .metadata.name = $name |
		.spec.volumes += [$borrowed | to_entries[] | {name: .key, hostPath: {path: .value}}] |
		.spec.containers[0] |= . + {image: "localhost/busybox:test", imagePullPolicy: "Never",
			volumeMounts: (.volumeMounts +
				[$borrowed | keys[] | {name: ., mountPath: "/\(.)", readOnly: true}])} | '"$4" |
		kube create --filename -
	kube wait --for condition=Ready --timeout "${PATIENCE}s" "pod/$1" ||
		fail "$(kube logs "$1")" "$(kube events)"
	address=$(kube get pod "$1" --output 'jsonpath={.status.podIP}')
}

start_replica() {
	start_pod redoubt-serve-0 statefulset/redoubt-serve "${REDOUBT%/*}/redoubt-serve" '
		.metadata.labels["apps.kubernetes.io/pod-index"] = "0" | .spec.containers[0].command = ["/program"] |
		.spec.volumes += [{name: "state", hostPath: {path: "/var/lib/kubelet/volume-0", type: "DirectoryOrCreate"}}]'
}

ask() { curl --silent --max-time "$PATIENCE" --noproxy '*' --header "$TOKEN" "$address:8750$1" "${@:2}"; }

# in_workspace COMMAND: prints what it printed.
in_workspace() {
	ask /mcp --data '{"jsonrpc": "2.0", "id": 1, "method": "tools/call",
		"params": {"name": "run_command", "arguments": {"command": "'"$1"'"}}}' | jq -j '.result.content[0].text'
}

setup_file() {
	kubectl apply --filename "$BATS_TEST_DIRNAME/../../../deploy/serve/kubernetes/service.yaml"
	kube create secret generic redoubt-serve-tokens --from-literal "tokens=test ${TOKEN##* }"
	eventually kube get serviceaccount default
	start_replica
}

setup() { address=$(kube get pod redoubt-serve-0 --output 'jsonpath={.status.podIP}'); }
teardown_file() { kube delete pods --all; }

@test "a replica of the service runs a job, and names itself in its Location" {
	run ask '/v1/jobs?wait=true' --include --data '{"language": "python", "code": "print(6*7)"}'
	expect_in "$output" '"stdout":"42\n"'
	expect_in "$output" 'Location: http://redoubt-serve-0.replicas.redoubt-serve.svc:8750/v1/jobs/'
	# The ids of the node's own redoubt begin at 0x70000000.
	run ask '/v1/jobs?wait=true' --data '{"language": "sh", "code": "head -n 1 /proc/self/uid_map"}'
	prints true jq '.stdout | [scan("[0-9]+") | tonumber] | .[1] + 65536 <= 1879048192' <<<"$output"
}

@test "a workspace lies within its pod's limits, and its files outlast the container and the pod" {
	restarted() { [ "$(kube get pod redoubt-serve-0 --output 'jsonpath={..restartCount}')" = 1 ] && ask /healthz --fail; }
	prints one in_workspace 'echo one | tee kept; sleep 605 >/dev/null 2>&1 &'
	uid=$(kube get pod redoubt-serve-0 --output 'jsonpath={.metadata.uid}')
	eventually pgrep --full --exact 'sleep 605'
	expect_in "$(grep -E ':memory:|^0::/.' "/proc/$(pgrep --full --exact 'sleep 605')/cgroup" | tr _ -)" "$uid"
	kill -KILL "$(pgrep --uid $((0x7fff0000)))"
	eventually restarted
	prints one in_workspace 'cat kept; echo two >>kept'
	kube delete pod redoubt-serve-0
	start_replica
	prints $'one\ntwo' in_workspace 'cat kept'
}

@test "the proxy's pod finds a token's replica by its name" {
	"$TOOLS/test-hosts" "$BATS_TEST_TMPDIR/names" $NODE >"$BATS_TEST_TMPDIR/out" 3>&- &
	name_server=$!
	eventually grep ready "$BATS_TEST_TMPDIR/out"
	echo "$address" >"$BATS_TEST_TMPDIR/names/redoubt-serve-0.replicas.redoubt-serve.svc.cluster.local"
	start_pod proxy deployment/proxy "$("$TOOLS/programs" haproxy)" '
		.spec += {dnsPolicy: "None", dnsConfig: {nameservers: ["'$NODE'"]}} |
		.spec.containers[0] |= (.command[0] |= "/program" + . | .env[0].value = "1" |
			.env += [{name: "LD_LIBRARY_PATH", value: "/program/usr/lib/'"$(uname -m)"'-linux-gnu"}])'
	run ask /sandboxes --data '{"templateID": "base"}'
	kill $name_server
	prints true jq '.sandboxID | startswith("0x")' <<<"$output"
}
