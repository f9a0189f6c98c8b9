# Needs the image in your registry, and a seed list and a database:
#   kubectl create configmap skitter-seeds --from-file=seeds.txt
#   kubectl create secret generic skitter --from-env-file=skitter.env
# where skitter.env sets SKITTER_STATE, SKITTER_OUTPUT and PGPASSWORD.
apiVersion: batch/v1
kind: Job
metadata:
  name: skitter
spec:
  # With no `completions`, the pods share one queue, and the Job is done when they have run out of work.
  parallelism: 4
  backoffLimit: 20
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
            status: "True"
      # Wrong settings: another try would not help.
      - action: FailJob
        onExitCodes:
          containerName: worker
          operator: In
          values: [2]
  template:
    metadata:
      labels:
        app.kubernetes.io/name: skitter
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 15
      automountServiceAccountToken: false
      # A Service named skitter would add SKITTER_* variables of its own.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: worker
          image: registry.example/skitter:1.1.0
          command: [until-done]
          # Cores are counted on the node, so the parsers are matched to the request here.
          args: [crawl, -i, /seeds/seeds.txt, --processes, "2", --listen, "0.0.0.0:9100", --log-format, json]
          envFrom:
            - secretRef:
                name: skitter
          ports:
            - name: metrics
              containerPort: 9100
          # A worker waits up to ten minutes for its database, and until-done for five between runs.
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            periodSeconds: 30
            timeoutSeconds: 5
            failureThreshold: 20
          resources:
            requests:
              cpu: "2"
              memory: 1Gi
            limits:
              memory: 4Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: seeds, mountPath: /seeds, readOnly: true}
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: seeds
          configMap:
            name: skitter-seeds
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
