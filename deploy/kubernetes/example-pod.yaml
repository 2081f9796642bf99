# A web server that runs as the image's root, which is no user of the node's.
apiVersion: v1
kind: Pod
metadata:
  name: redoubt-example
spec:
  runtimeClassName: redoubt
  terminationGracePeriodSeconds: 1
  containers:
  - name: web
    image: busybox
    command: [sh, -c, "cat /proc/self/uid_map | tee /tmp/index.html; exec httpd -f -h /tmp"]
    readinessProbe:
      httpGet: {path: /, port: 80}
      periodSeconds: 2
    resources:
      limits: {cpu: 500m, memory: 64Mi}
