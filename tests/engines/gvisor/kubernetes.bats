#!/usr/bin/env bats
# A pod of the RuntimeClass redoubt-gvisor. Each of its containers has a kernel of its own.

load ../kubernetes/helpers
load runsc

setup_file() {
	install_runsc
	make_runtime_classes
	kubectl apply --filename - <<-END
		apiVersion: v1
		kind: Pod
		metadata: {name: pair}
		spec:
		  runtimeClassName: redoubt-gvisor
		  volumes: [{name: data, emptyDir: {}}]
		  containers:
		  - name: web
		    image: $BUSYBOX
		    imagePullPolicy: Never
		    command: [sh, -c, 'uname -r | tee /data/index.html; exec httpd -f -h /data -p 80']
		    readinessProbe: {httpGet: {port: 80}, periodSeconds: 1}
		    volumeMounts: [{name: data, mountPath: /data}]
		  - name: client
		    image: $BUSYBOX
		    imagePullPolicy: Never
		    command: [sleep, "9999"]
		    securityContext: {runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
		    readinessProbe:
		      exec: {command: [sh, -c, 'uname -r | grep -x $GVISOR']}
		      periodSeconds: 1
		      timeoutSeconds: 20
		    volumeMounts: [{name: data, mountPath: /data}]
	END
	ready pair
}

@test "both containers and their probes run on gVisor" {
	prints "$GVISOR" kubectl logs pair --container web
	prints "$GVISOR 1000 pair" inside pair client sh -c "echo \$(uname -r; id -u; hostname)"
}

@test "they share the loopback, a volume and /dev/shm" {
	prints "$GVISOR" inside pair client wget -qO- http://127.0.0.1/
	prints "$GVISOR" inside pair client cat /data/index.html
	inside pair client sh -c 'echo shared >/dev/shm/file'
	prints shared inside pair web cat /dev/shm/file
}

@test "the pod can be deleted" {
	kubectl delete pod pair --grace-period 2 --timeout "${PATIENCE}s"
}
