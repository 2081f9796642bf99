# Pods of these classes are scheduled only on nodes that the installer has labelled.
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata:
  name: redoubt
handler: redoubt
scheduling:
  nodeSelector:
    redoubt/installed: "true"
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata:
  name: redoubt-persistent
handler: redoubt-persistent
scheduling:
  nodeSelector:
    redoubt/installed: "true"
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata:
  name: redoubt-ephemeral
handler: redoubt-ephemeral
scheduling:
  nodeSelector:
    redoubt/installed: "true"
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata:
  name: redoubt-untrusted
handler: redoubt-untrusted
scheduling:
  nodeSelector:
    redoubt/installed: "true"
---
# A node also needs runsc for this one. The overhead is gVisor's, for the pause container.
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata:
  name: redoubt-gvisor
handler: redoubt-gvisor
overhead:
  podFixed:
    memory: 32Mi
scheduling:
  nodeSelector:
    redoubt/installed: "true"
