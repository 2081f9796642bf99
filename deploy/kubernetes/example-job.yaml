# Code that nobody has read: it runs as user 65534, without a network, for 10 seconds at most.
apiVersion: batch/v1
kind: Job
metadata:
  name: redoubt-example
spec:
  backoffLimit: 0
  template:
    spec:
      runtimeClassName: redoubt-untrusted
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      containers:
      - name: code
        image: busybox
        command: [sh, -c, "echo user $(id -u) says $((6 * 7))"]
        resources:
          limits: {cpu: 500m, memory: 128Mi}
