# Pods for single features. They are applied at once, so that the waits overlap.
apiVersion: v1
kind: Pod
metadata: {name: shared}
spec:
  runtimeClassName: redoubt
  shareProcessNamespace: true
  volumes: [{name: data, emptyDir: {}}]
  containers:
  - name: web
    image: localhost/busybox:test
    imagePullPolicy: Never
    command: [sh, -c, 'echo hello >/tmp/index.html; exec httpd -f -h /tmp -p 80']
    readinessProbe: {httpGet: {port: 80}, periodSeconds: 1}
    livenessProbe: {tcpSocket: {port: 80}, initialDelaySeconds: 5}
  - name: sibling
    image: localhost/busybox:test
    imagePullPolicy: Never
    command: [sleep, "9999"]
  - name: large
    image: localhost/busybox:test
    imagePullPolicy: Never
    command: [sleep, "9999"]
    securityContext: {runAsUser: 1000680000, runAsGroup: 1000680000}
    volumeMounts: [{name: data, mountPath: /data}]
---
apiVersion: v1
kind: Pod
metadata: {name: restarting}
spec:
  runtimeClassName: redoubt
  terminationGracePeriodSeconds: 1
  volumes: [{name: data, emptyDir: {}}]
  containers:
  - name: main
    image: localhost/busybox:test
    imagePullPolicy: Never
    # It is alive only from its second start on.
    command: [sh, -c, 'echo start >>/data/starts; exec sleep 9999']
    livenessProbe:
      exec: {command: [sh, -c, '[ $(wc -l </data/starts) -gt 1 ]']}
      periodSeconds: 2
      timeoutSeconds: 20
      failureThreshold: 1
    volumeMounts: [{name: data, mountPath: /data}]
---
apiVersion: v1
kind: Pod
metadata: {name: hog}
spec:
  runtimeClassName: redoubt
  restartPolicy: Never
  containers:
  - name: main
    image: localhost/busybox:test
    imagePullPolicy: Never
    command: [sh, -c, 'sleep 2; dd if=/dev/zero of=/dev/null bs=200M count=1']
    resources: {limits: {memory: 32Mi}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: endless}
spec:
  backoffLimit: 0
  template:
    spec:
      runtimeClassName: redoubt-untrusted
      restartPolicy: Never
      containers:
      - name: main
        image: localhost/busybox:test
        imagePullPolicy: Never
        command: [sh, -c, 'trap "" TERM; id -u; sleep 9999; true']
---
apiVersion: v1
kind: Pod
metadata: {name: last-words}
spec:
  runtimeClassName: redoubt
  restartPolicy: Never
  containers:
  - name: main
    image: localhost/busybox:test
    imagePullPolicy: Never
    command: [sh, -c, 'printf "out of luck" >/dev/termination-log; exit 3']
