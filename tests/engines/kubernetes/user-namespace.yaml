apiVersion: v1
kind: ConfigMap
metadata: {name: own-users}
data: {greeting: hello}
---
apiVersion: v1
kind: Pod
metadata: {name: own-users}
spec:
  runtimeClassName: redoubt
  hostUsers: false
  volumes: [{name: data, emptyDir: {}}, {name: config, configMap: {name: own-users}}]
  containers:
  - name: web
    image: localhost/busybox:test
    imagePullPolicy: Never
    command: [sh, -c, 'echo hello >/tmp/index.html; exec httpd -f -h /tmp -p 80']
    volumeMounts: [{name: data, mountPath: /data}]
  - name: user
    image: localhost/busybox:test
    imagePullPolicy: Never
    command: [sleep, "9999"]
    securityContext: {runAsUser: 1000}
    volumeMounts: [{name: data, mountPath: /data}, {name: config, mountPath: /config}]
