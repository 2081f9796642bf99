#!/usr/bin/env bats
# A real kubelet and API server run the pods of demo.yaml and pods.yaml.

# Scripts in single quotes are for another shell.
# shellcheck disable=SC2016

load helpers

setup_file() {
	make_runtime_classes
	kubectl apply --filename="$BATS_TEST_DIRNAME"/{demo,pods}.yaml
	ready demo
}

@test "logs show what a restricted container wrote" {
	prints $'1000\nhello' kubectl logs demo --container restricted
}

@test "a restricted container reads its secret and its token" {
	prints dummy inside demo restricted cat /secret/word
	inside demo restricted grep -q . /var/run/secrets/kubernetes.io/serviceaccount/token
}

@test "an init container and the others share an emptyDir, with the pod's fsGroup" {
	prints prepared inside demo restricted cat /data/init
	prints $'0:2000\n1000:2000' inside demo plain stat -c %u:%g /data/init /data/ready
}

@test "a subPath is mounted on a file that the image lacks" {
	prints hello inside demo plain cat /etc/greeting
}

@test "exec passes on the exit code, and gives a terminal" {
	run -7 inside demo plain sh -c 'exit 7'
	prints /dev/pts/0 in_terminal kubectl exec -it demo --container plain -- sh -c "$SHOW_TERMINAL"
}

@test "cp copies in and out" {
	cd "$BATS_TEST_TMPDIR"
	echo copied >in
	kubectl cp --container plain in demo:/tmp/file
	kubectl cp --container plain demo:/tmp/file out
	cmp in out
}

@test "a pod is hardened, with one range for its containers and another for the next pod" {
	expect_hardened inside demo plain
	local first=(awk 'NR == 1 { print $2 }' /proc/self/uid_map) range
	range=$(inside demo plain "${first[@]}")
	prints "$range" inside demo restricted "${first[@]}"
	ready shared
	run -0 inside shared web "${first[@]}"
	[ "$output" != "$range" ]
}

@test "a low port answers the kubelet's probes, the node and a sibling" {
	ready shared
	prints hello curl --silent --max-time 10 "http://$(field pod/shared .status.podIP)/"
	prints hello inside shared sibling wget -qO- http://127.0.0.1/
}

@test "shareProcessNamespace lets a container see and signal its siblings" {
	ready shared
	prints pause inside shared sibling cat /proc/1/comm
	inside shared sibling sh -c 'kill -0 $(pidof httpd)'
}

@test "a large runAsUser runs, and owns what it writes" {
	ready shared
	prints $'1000680000\n1000680000\n1000680000' inside shared large sh -ec \
		'id -u; touch /data/file /tmp/file; stat -c %u /data/file /tmp/file'
}

@test "a resize changes the limit without a restart" {
	kubectl patch pod demo --subresource resize --patch \
		'{"spec": {"containers": [{"name": "plain", "resources": {"limits": {"memory": "128Mi"}}}]}}'
	eventually prints 134217728 inside demo plain sh -c "$SHOW_MEMORY_LIMIT"
	prints "0 0" field pod/demo '.status.containerStatuses[*].restartCount'
}

@test "a failed liveness probe restarts the container, which keeps its volume" {
	eventually prints $'start\nstart' inside restarting main cat /data/starts
	eventually prints 1 field pod/restarting '.status.containerStatuses[0].restartCount'
}

@test "a memory hog is reported as OOMKilled" {
	eventually prints OOMKilled field pod/hog '.status.containerStatuses[0].state.terminated.reason'
}

@test "a Job under redoubt-untrusted is ended by its deadline" {
	kubectl wait --for condition=Failed --timeout "${PATIENCE}s" job/endless
	prints 65534 kubectl logs job/endless
	prints 137 kubectl get pods --selector job-name=endless \
		--output 'jsonpath={.items[0].status.containerStatuses[0].state.terminated.exitCode}'
}

@test "deleting a pod leaves none of its cgroups" {
	local uid
	uid=$(field pod/demo .metadata.uid)
	[ -n "$(find /sys/fs/cgroup -name "pod$uid")" ]
	kubectl delete pod demo --grace-period 1 --timeout "${PATIENCE}s"
	eventually prints "" find /sys/fs/cgroup -name "pod$uid"
}

@test "a termination message reaches the pod's status" {
	eventually prints "out of luck" field pod/last-words '.status.containerStatuses[0].state.terminated.message'
}
