# A pod with the kinds of volume and container that most have.
apiVersion: v1
kind: ConfigMap
metadata: {name: config}
data: {greeting: hello}
---
apiVersion: v1
kind: Secret
metadata: {name: secret}
stringData: {word: dummy}
---
apiVersion: v1
kind: Pod
metadata: {name: demo}
spec:
  runtimeClassName: redoubt
  securityContext: {fsGroup: 2000}
  volumes:
  - {name: data, emptyDir: {}}
  - {name: config, configMap: {name: config}}
  - {name: secret, secret: {secretName: secret, defaultMode: 0440}}
  initContainers:
  - name: init
    image: localhost/busybox:test
    imagePullPolicy: Never
    command: [sh, -c, 'echo prepared >/data/init']
    volumeMounts: [{name: data, mountPath: /data}]
  containers:
  - name: restricted
    image: localhost/busybox:test
    imagePullPolicy: Never
    command: [sh, -c, 'id -u; cat /config/greeting; echo; touch /data/ready; exec sleep 9999']
    securityContext:
      runAsUser: 1000
      runAsGroup: 1000
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities: {drop: [ALL]}
      seccompProfile: {type: RuntimeDefault}
    resources: {requests: {cpu: 100m, memory: 32Mi}, limits: {cpu: 500m, memory: 64Mi}}
    readinessProbe: {exec: {command: [test, -e, /data/ready]}, periodSeconds: 10, timeoutSeconds: 20}
    volumeMounts:
    - {name: data, mountPath: /data}
    - {name: config, mountPath: /config}
    - {name: secret, mountPath: /secret}
  - name: plain
    image: localhost/busybox:test
    imagePullPolicy: Never
    command: [sleep, "9999"]
    resources: {requests: {cpu: 50m}, limits: {cpu: 200m, memory: 64Mi}}
    volumeMounts:
    - {name: data, mountPath: /data}
    - {name: config, mountPath: /etc/greeting, subPath: greeting}
