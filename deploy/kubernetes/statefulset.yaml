apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: datasponge
spec:
  replicas: 3
  serviceName: datasponge-nodes
  # Nodes start in any order. An update still takes one at a time.
  podManagementPolicy: Parallel
  minReadySeconds: 15
  selector:
    matchLabels:
      app.kubernetes.io/name: datasponge
  template:
    metadata:
      labels:
        app.kubernetes.io/name: datasponge
    spec:
      # A stop takes up to 30 s with an archive to complete.
      terminationGracePeriodSeconds: 45
      automountServiceAccountToken: false
      # The Services' own variables would have the same prefix as the server's settings.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: datasponge
      containers:
        - name: datasponge
          image: datasponge
          args: [serve]
          envFrom:
            - configMapRef: {name: datasponge}
            # It has DATASPONGE_KEY, DATASPONGE_TOKEN and DATASPONGE_WAREHOUSE.
            - secretRef: {name: datasponge}
          env:
            - name: DATASPONGE_NODE
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          ports:
            - {name: http, containerPort: 8470}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 30
          # A restart cures no outage of Kafka, so only readiness depends on that.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          # The server itself waits 3 s for Kafka.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 1536Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/datasponge}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {}
  # This is a cache. It spares a node that restarts from reading the ledger again.
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
