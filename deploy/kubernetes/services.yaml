# Any node answers any call.
apiVersion: v1
kind: Service
metadata:
  name: datasponge
spec:
  selector:
    app.kubernetes.io/name: datasponge
  ports:
    - {name: http, port: 8470, targetPort: http}
---
# This lists each node, for Prometheus. Without Kafka none is ready, and that is when their metrics matter.
apiVersion: v1
kind: Service
metadata:
  name: datasponge-nodes
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: datasponge
  ports:
    - {name: http, port: 8470, targetPort: http}
