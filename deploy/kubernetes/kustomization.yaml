apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- installer.yaml
- runtimeclasses.yaml
images:
# Name the image that you built from Containerfile and pushed.
- name: redoubt-installer
  newName: redoubt-installer
  newTag: latest
