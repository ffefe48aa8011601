apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - service.yaml
  - job.yaml
images:
  - name: pi
    newName: registry.example/pi # where you pushed the image
    newTag: "1"
# The Secret is made from a file that is never committed: openssl rand -hex 32 >secret
secretGenerator:
  - name: pi
    files:
      - secret
    options:
      disableNameSuffixHash: true
