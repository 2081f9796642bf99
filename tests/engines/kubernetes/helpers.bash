# shellcheck shell=bash
# Short forms for kubectl.

# shellcheck source=tests/engines/helpers.bash
. "${BASH_SOURCE[0]%/*}/../helpers.bash"

# The kubelet acts in rounds, and backs off between restarts.
PATIENCE=$((PATIENCE * 2))

TOOLS=$(realpath "${BASH_SOURCE[0]%/*}/../../tools")
DEPLOY=$TOOLS/../../deploy/kubernetes

make_runtime_classes() {
	kubectl apply --filename "$DEPLOY/runtimeclasses.yaml"
	kubectl label --overwrite node/node redoubt/installed=true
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
