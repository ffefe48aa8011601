# Gives the Job's pod 0 the name pi-0.pi, at which the others find it.
apiVersion: v1
kind: Service
metadata:
  name: pi
spec:
  clusterIP: None
  publishNotReadyAddresses: true # the name need not wait for the pod to be ready
  selector:
    batch.kubernetes.io/job-name: pi
