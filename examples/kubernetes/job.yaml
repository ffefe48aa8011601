apiVersion: batch/v1
kind: Job
metadata:
  name: pi
spec:
  completionMode: Indexed # gives each pod JOB_COMPLETION_INDEX, which is its rank
  # These two and WORLD_SIZE are the number of ranks, which must all run at once.
  completions: 4
  parallelism: 4
  backoffLimit: 0 # a new pod cannot join a job that has started
  template:
    spec:
      subdomain: pi # the Service
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: pi
          image: pi
          env:
            - name: WORLD_SIZE
              value: "4"
            - name: MASTER_ADDR
              value: pi-0.pi
            - name: MICA_JOB_SECRET
              valueFrom:
                secretKeyRef:
                  name: pi
                  key: secret
            # Keeps out the pods of an earlier Job with the same name and Secret.
            - name: OMPI_MCA_boot_rendezvous_job
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['batch.kubernetes.io/controller-uid']
          resources:
            requests:
              cpu: 500m
              memory: 128Mi
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
