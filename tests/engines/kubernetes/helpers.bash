# shellcheck shell=bash
# Short forms for kubectl.

# shellcheck source=tests/engines/helpers.bash
. "${BASH_SOURCE[0]%/*}/../helpers.bash"

# The kubelet acts in rounds, and backs off between restarts.
PATIENCE=$((PATIENCE * 2))

make_runtime_classes() {
	local name
	for name in redoubt redoubt-untrusted; do
		jq -n --arg name "$name" \
			'{apiVersion: "node.k8s.io/v1", kind: "RuntimeClass", metadata: {$name}, handler: $name}'
	done | kubectl apply --filename -
}

# field OBJECT PATH
field() {
	kubectl get "$1" --output "jsonpath={$2}"
}

ready() {
	kubectl wait --for condition=Ready --timeout "${PATIENCE}s" "pod/$1" ||
		fail "$(kubectl events --for "pod/$1")"
}

# inside POD CONTAINER COMMAND...
inside() {
	kubectl exec "$1" --container "$2" -- "${@:3}"
}
