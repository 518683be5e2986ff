apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: datasponge
spec:
  maxUnavailable: 1
  # Otherwise a Kafka outage would block every drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: datasponge
