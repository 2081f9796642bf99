# Installs redoubt on every Linux node and labels it. install-node lists the settings.
apiVersion: v1
kind: Namespace
metadata:
  name: redoubt-system
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: redoubt-installer
  namespace: redoubt-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: redoubt-installer
rules:
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, patch]
# Removal first checks that no pod uses the runtime.
- apiGroups: [""]
  resources: [pods]
  verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: redoubt-installer
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: redoubt-installer
subjects:
- kind: ServiceAccount
  name: redoubt-installer
  namespace: redoubt-system
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: redoubt-installer
  namespace: redoubt-system
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: redoubt-installer
  template:
    metadata:
      labels:
        app.kubernetes.io/name: redoubt-installer
    spec:
      serviceAccountName: redoubt-installer
      nodeSelector:
        kubernetes.io/os: linux
      # systemctl talks only to a systemd that it can see as process 1.
      hostPID: true
      terminationGracePeriodSeconds: 1
      volumes:
      - name: node
        hostPath:
          path: /
          type: Directory
      initContainers:
      - name: install
        image: redoubt-installer
        command: [install-node]
        args: [install]
        env:
        - name: NODE_NAME
          valueFrom:
            fieldRef:
              fieldPath: spec.nodeName
        securityContext:
          privileged: true
        volumeMounts:
        - name: node
          mountPath: /host
      # A DaemonSet's pod must keep running, and needs no privilege for that.
      containers:
      - name: idle
        image: redoubt-installer
        command: [sleep, infinity]
        resources:
          requests: {cpu: 1m, memory: 4Mi}
          limits: {memory: 32Mi}
        securityContext:
          runAsUser: 65534
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
