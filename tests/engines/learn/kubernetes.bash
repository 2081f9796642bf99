# shellcheck shell=bash
# What workloads.bats asks of an engine, for Kubernetes; see docker.bash.

# shellcheck source=tests/engines/kubernetes/helpers.bash
. "${BASH_SOURCE[0]%/*}/../kubernetes/helpers.bash"

CONFIG=/run/kubernetes/containerd.toml
# shellcheck disable=SC2034
ENGINE=(containerd --config "$CONFIG")

# The box has only the containerd of with-k8s, and reads new handlers when that starts.
prepare_engine() {
	local name old
	old=$(pgrep --full "^containerd --config $CONFIG")
	kill "$old"
	eventually test ! -S /run/containerd/containerd.sock
	containerd --config $CONFIG </dev/null >>/var/log/containerd.log 2>&1 3>&- 4>&- &
	eventually ctr version
	ctr --namespace k8s.io images import "$("$BATS_TEST_DIRNAME/images" archive)/images.tar"
	for name in redoubt-{hardened,learn,suggested}; do
		jq -n --arg name "$name" '{apiVersion: "node.k8s.io/v1", kind: "RuntimeClass",
			metadata: {$name}, handler: $name}' | kubectl apply --filename -
	done
}

has_container() {
	ID=$(field pod/work '.status.containerStatuses[0].containerID') && [ -n "$ID" ]
}

launch() {
	jq -n --arg class "redoubt-$1" --arg image "localhost/$2:latest" '{apiVersion: "v1", kind: "Pod",
		metadata: {name: "work"},
		spec: {runtimeClassName: $class, restartPolicy: "Never", terminationGracePeriodSeconds: 1,
			securityContext: {seccompProfile: {type: "RuntimeDefault"}},
			containers: [{name: "main", $image, imagePullPolicy: "Never", command: $ARGS.positional,
				env: [{name: "GREETING", value: "hello"}, {name: "PASSWORD", value: "sesame"}]}]}}' \
		--args -- "${@:3}" | kubectl apply --filename - >/dev/null
	eventually has_container
}

within() {
	inside work main "$@"
}

logs() {
	kubectl logs work
}

remove() {
	kubectl delete pod work --ignore-not-found --grace-period 1 >/dev/null
}

teardown() {
	remove
}
