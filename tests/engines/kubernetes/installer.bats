#!/usr/bin/env bats
# The manifests of deploy/kubernetes on a real cluster. The installer's pod gets a mock node for
# its root, which has no C library and a systemctl that only keeps a log.

load helpers

NODE=/run/mock-node
CONFIG=$NODE/etc/containerd/config.toml

# Stands in for the image of Containerfile, whose base cannot be pulled here.
make_image() {
	local programs
	mapfile -t programs < <(type -P bash curl jq chroot cmp cp install ln mkdir mv rm sleep touch)
	mkdir -p image/{usr/share/redoubt,usr/bin,dev,tmp}
	ln -s usr/bin image/bin
	cp "${programs[@]}" "$DEPLOY/install-node" image/usr/bin
	ldd "${programs[@]}" | grep -o '/[^ ]*\.so[^ :]*' | sort -u | xargs cp --parents -t image
	cp -r "${REDOUBT%/*}/node-tree" image/usr/share/redoubt
	"$TOOLS/image-archive" image localhost/installer:test '{"Env": ["PATH=/usr/bin"]}' >image.tar
	ctr --namespace k8s.io images import image.tar
}

make_node() {
	"$TOOLS/busybox-rootfs" $NODE
	mount --mkdir -t proc proc $NODE/proc
	install -D /dev/stdin $NODE/usr/bin/systemctl <<<$'#!/bin/sh\necho "$*" >>/systemctl.log'
	install -D -m 644 /dev/stdin $CONFIG <<<$'# The node\'s own.\nversion = 2'
	cp $CONFIG original.toml
}

# deploy install|remove: there is no kube-proxy, so the pod is told the API server's own address.
deploy() {
	cat >overlay/kustomization.yaml <<-END
		resources: [base]
		images: [{name: redoubt-installer, newName: localhost/installer, newTag: test}]
		patches:
		- target: {kind: DaemonSet}
		  patch: |
		    - {op: replace, path: /spec/template/spec/volumes/0/hostPath/path, value: $NODE}
		    - {op: replace, path: /spec/template/spec/initContainers/0/args, value: [$1]}
		    - {op: add, path: /spec/template/spec/initContainers/0/env/-, value: {name: KUBERNETES_SERVICE_HOST, value: 10.99.0.1}}
		    - {op: add, path: /spec/template/spec/initContainers/0/env/-, value: {name: KUBERNETES_SERVICE_PORT, value: "6443"}}
	END
	kubectl apply --kustomize overlay
}

installer() { kubectl --namespace redoubt-system "$@"; }
installer_log() { installer logs daemonset/redoubt-installer --container install; }
installer_says() { expect_in "$(installer_log 2>&1)" "$1"; }
node_label() { field node/node '.metadata.labels.redoubt/installed'; }

rolled_out() {
	installer rollout status daemonset/redoubt-installer --timeout "${PATIENCE}s" ||
		fail "$(installer_log)" "$(installer events)"
}

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	make_image
	make_node
	mkdir overlay
	cp -r "$DEPLOY" overlay/base
	deploy install
	sed "s|image: busybox|image: $BUSYBOX|; \$a ---" "$DEPLOY"/example-*.yaml --separate |
		kubectl apply --filename -
}

setup() { cd "$BATS_FILE_TMPDIR" || return; }

@test "the installer copies the runtime, registers it, restarts containerd and labels the node" {
	rolled_out
	prints true node_label
	expect_in "$(chroot $NODE /opt/redoubt/bin/redoubt-untrusted --version)" version
	expect_in "$(containerd --config $CONFIG config dump | tr \' '"')" \
		'BinaryName = "/opt/redoubt/bin/redoubt-untrusted"'
	prints "restart containerd" cat $NODE/systemctl.log
}

@test "the example pod and Job run once the node is labelled" {
	ready redoubt-example
	[[ $(kubectl logs redoubt-example) =~ ^\ *0\ +[0-9]{6,}\ +65536 ]]
	kubectl wait --for condition=Complete --timeout "${PATIENCE}s" job/redoubt-example
	prints "user 65534 says 42" kubectl logs job/redoubt-example
}

@test "a second run restarts nothing" {
	installer rollout restart daemonset/redoubt-installer
	rolled_out
	eventually installer_says "Nothing to change."
	prints "restart containerd" cat $NODE/systemctl.log
}

@test "removal waits for the runtime's pods to go, and leaves the node as it was" {
	deploy remove
	eventually installer_says "delete these pods first: default/redoubt-example"
	[ -e $NODE/opt/redoubt/bin/redoubt ]
	kubectl delete pod,job --all --grace-period 1
	installer delete pod --all
	rolled_out
	prints "" node_label
	cmp original.toml $CONFIG
	[ ! -e $NODE/opt/redoubt ]
	prints $'restart containerd\nrestart containerd' cat $NODE/systemctl.log
	kubectl delete --kustomize overlay --wait=false
}
