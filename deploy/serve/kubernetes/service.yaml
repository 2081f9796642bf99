# The job service as replicas behind a Service. docs/service.md says what it needs of a node.
# The Secret redoubt-serve-tokens, with the key "tokens", is yours to make.
apiVersion: v1
kind: Namespace
metadata:
  name: redoubt-serve
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
# Clients submit here.
apiVersion: v1
kind: Service
metadata:
  name: redoubt-serve
  namespace: redoubt-serve
spec:
  selector:
    app.kubernetes.io/name: redoubt-serve
  ports:
  - {name: http, port: 8750, targetPort: http}
---
# This gives each replica the name that its jobs' Location has, also while it drains.
apiVersion: v1
kind: Service
metadata:
  name: replicas
  namespace: redoubt-serve
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: redoubt-serve
  ports:
  - {name: http, port: 8750, targetPort: http}
---
# A replica cannot see which host ids a redoubt on its node has given out. So it has 1,024 ranges of
# its own, which end where that one's begin.
apiVersion: v1
kind: ConfigMap
metadata:
  name: redoubt-serve-ids
  namespace: redoubt-serve
data:
  ranges: |
    redoubt:1811939328:67108864
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: redoubt-serve
  namespace: redoubt-serve
spec:
  replicas: 2
  serviceName: replicas
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/name: redoubt-serve
  template:
    metadata:
      labels:
        app.kubernetes.io/name: redoubt-serve
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8750"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      nodeSelector:
        kubernetes.io/os: linux
      # Each replica leases host ids for itself, so two on one node would hand out the same ones.
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - topologyKey: kubernetes.io/hostname
            labelSelector:
              matchLabels:
                app.kubernetes.io/name: redoubt-serve
      containers:
      - name: serve
        image: redoubt-serve
        args:
        - --listen=0.0.0.0:8750
        # Tokens cross the pod network in the clear. To end that, give --tls-cert and --tls-key
        # instead, and use HTTPS in --url and in the probes.
        - --plaintext
        - --url=http://$(POD).replicas.$(NAMESPACE).svc:8750
        - --tokens=/etc/redoubt-serve/tokens
        - --state=/var/lib/redoubt/jobs
        - --workers=4
        - --rate=600/min
        env:
        - name: POD
          valueFrom: {fieldRef: {fieldPath: metadata.name}}
        - name: NAMESPACE
          valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
        ports:
        - {name: http, containerPort: 8750}
        # It is a container runtime: it makes namespaces, mounts and cgroups.
        securityContext:
          privileged: true
        # Four jobs of 256 MiB and half a CPU each, and the service.
        resources:
          requests: {cpu: 500m, memory: 1280Mi}
          limits: {memory: 1280Mi}
        startupProbe:
          httpGet: {path: /healthz, port: http}
          periodSeconds: 1
          failureThreshold: 60
        readinessProbe:
          httpGet: {path: /healthz, port: http}
          periodSeconds: 2
        livenessProbe:
          httpGet: {path: /metrics, port: http}
          timeoutSeconds: 5
        volumeMounts:
        - {name: state, mountPath: /var/lib/redoubt}
        - {name: run, mountPath: /run/redoubt.d}
        - {name: tokens, mountPath: /etc/redoubt-serve, readOnly: true}
        - {name: ids, mountPath: /etc/subuid, subPath: ranges, readOnly: true}
        - {name: ids, mountPath: /etc/subgid, subPath: ranges, readOnly: true}
      volumes:
      - name: ids
        configMap: {name: redoubt-serve-ids}
      - name: run
        emptyDir: {medium: Memory}
      - name: tokens
        secret: {secretName: redoubt-serve-tokens, defaultMode: 0400}
  volumeClaimTemplates:
  - metadata:
      name: state
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests: {storage: 2Gi}
