# The service as replicas behind HAProxy. docs/replicas.md says what it needs of a node.
# The Secret redoubt-serve-tokens, with the key "tokens", is yours to make.
apiVersion: v1
kind: Namespace
metadata:
  name: redoubt-serve
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
# Clients connect here, to the proxy.
apiVersion: v1
kind: Service
metadata:
  name: redoubt-serve
  namespace: redoubt-serve
spec:
  selector:
    app.kubernetes.io/name: redoubt-serve-proxy
  ports:
  - {name: http, port: 8750, targetPort: http}
---
# The proxy sends here what any replica that is ready can take, such as a job.
apiVersion: v1
kind: Service
metadata:
  name: any-replica
  namespace: redoubt-serve
spec:
  selector:
    app.kubernetes.io/name: redoubt-serve
  ports:
  - {name: http, port: 8750, targetPort: http}
---
# This gives each replica a name, for the proxy and for its jobs' Location, also while it drains.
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
  replicas: 2 # and REPLICAS, in the proxy below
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
      # Jobs drain for 20 seconds, and then the workspaces' files are written to the volume.
      terminationGracePeriodSeconds: 120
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
        # Tokens cross the pod network in the clear; see docs/replicas.md.
        - --plaintext
        - --url=http://$(POD).replicas.$(NAMESPACE).svc:8750
        - --replica=$(ORDINAL)
        - --tokens=/etc/redoubt-serve/tokens
        - --state=/var/lib/redoubt/jobs
        - --workers=4
        - --rate=600/min
        - --quota-workspaces=4
        - --quota-memory=4g
        - --quota-snapshots=2g
        env:
        - name: POD
          valueFrom: {fieldRef: {fieldPath: metadata.name}}
        - name: ORDINAL
          valueFrom: {fieldRef: {fieldPath: "metadata.labels['apps.kubernetes.io/pod-index']"}}
        - name: NAMESPACE
          valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
        ports:
        - {name: http, containerPort: 8750}
        # It is a container runtime: it makes namespaces, mounts and cgroups.
        securityContext:
          privileged: true
        # Four jobs of 256 MiB and half a CPU each, the service, and two clients' --quota-memory.
        resources:
          requests: {cpu: 500m, memory: 1280Mi}
          limits: {memory: 9472Mi}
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
      # The jobs' store, and two clients' workspaces and snapshots.
      resources:
        requests: {storage: 20Gi}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: proxy
  namespace: redoubt-serve
data:
  # Lines of "SHA-256-OF-A-TOKEN ORDINAL", for tokens that must stay where they are.
  pins.map: ""
  haproxy.cfg: |
    global
      maxconn 4096
      log stdout format raw daemon warning

    defaults
      mode http
      log global
      option abortonclose
      option http-no-delay
      timeout connect 5s
      timeout http-request 30s
      timeout http-keep-alive 60s
      # A command's stream or a WebSocket may be silent for long. Probes find peers that have gone.
      timeout client 24h
      timeout server 24h
      option tcpka

    resolvers cluster
      parse-resolv-conf
      hold valid 5s

    frontend clients
      bind :8750
      monitor-uri /proxy-healthz

      # A workspace's id begins with its replica's ordinal and an "x".
      http-request set-var(txn.id) req.hdr(e2b-sandbox-id)
      http-request set-var(txn.id,ifnotset) req.hdr(host),lower,field(1,.),field(2,-) if { req.hdr(host) -i -m reg '^[0-9]+-[0-9]+x[0-9a-z]+[.]' }
      http-request set-var(txn.id,ifnotset) path,regsub(^/v2/,/),field(3,/) if { path_reg '^(/v2)?/sandboxes/[0-9]+x' }
      http-request set-var(txn.replica) var(txn.id),field(1,x) if { var(txn.id) -m reg '^[0-9]{1,4}x' }

      # A signed URL names neither a workspace nor a token.
      http-request return status 421 content-type application/json string '{"code":421,"message":"behind this proxy, a signed URL needs the header E2b-Sandbox-Id"}' if { path /files } { url_param(signature) -m found } !{ var(txn.id) -m found }

      # Without an id the token decides, but for jobs, which any replica can run.
      http-request set-var(txn.token,ifnotset) req.fhdr(x-api-key),sha2(256),hex,lower
      http-request set-var(txn.token,ifnotset) http_auth_bearer,sha2(256),hex,lower
      http-request unset-var(txn.token) if { path_beg /v1/ }
      http-request set-var(txn.replica,ifnotset) var(txn.token),map("${PINS}")
      http-request set-var(txn.replica,ifnotset) var(txn.token),crc32,mod("${REPLICAS}")

      # No other replica stands in for one that is down, since none has its workspaces.
      http-request set-var-fmt(txn.name) "any-replica.${DOMAIN}"
      http-request set-var-fmt(txn.name) "redoubt-serve-%[var(txn.replica)].replicas.${DOMAIN}" if { var(txn.replica) -m found }
      http-request do-resolve(txn.address,cluster,ipv4) var(txn.name)
      http-request return status 503 content-type application/json string '{"code":503,"message":"its replica is not running"}' unless { var(txn.address) -m found }
      http-request set-dst var(txn.address)
      http-response set-header Redoubt-Replica %[var(txn.replica)] if { var(txn.replica) -m found }
      default_backend resolved

    backend resolved
      server replica 0.0.0.0:8750
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: proxy
  namespace: redoubt-serve
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: redoubt-serve-proxy
  template:
    metadata:
      labels:
        app.kubernetes.io/name: redoubt-serve-proxy
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      containers:
      - name: haproxy
        image: redoubt-serve
        command: [/usr/sbin/haproxy, -W, -f, /etc/haproxy/haproxy.cfg]
        env:
        - {name: REPLICAS, value: "2"}
        - {name: DOMAIN, value: redoubt-serve.svc.cluster.local}
        - {name: PINS, value: /etc/haproxy/pins.map}
        ports:
        - {name: http, containerPort: 8750}
        securityContext:
          runAsUser: 65534
          runAsGroup: 65534
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
          seccompProfile: {type: RuntimeDefault}
        resources:
          requests: {cpu: 100m, memory: 64Mi}
          limits: {memory: 512Mi}
        readinessProbe:
          httpGet: {path: /proxy-healthz, port: http}
          periodSeconds: 2
        volumeMounts:
        - {name: config, mountPath: /etc/haproxy, readOnly: true}
      volumes:
      - name: config
        configMap: {name: proxy}
