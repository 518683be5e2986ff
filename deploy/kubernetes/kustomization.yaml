# Make the Secret as docs/deploy.md shows, set the image and the brokers here, and run: kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: datasponge
resources:
  - namespace.yaml
  - statefulset.yaml
  - services.yaml
  - disruption-budget.yaml
images:
  - name: datasponge
    newName: registry.example.com/datasponge
    newTag: "1"
# The map's name has a hash of its content, so a change here restarts the nodes in turn.
configMapGenerator:
  - name: datasponge
    literals:
      - DATASPONGE_KAFKA=kafka-0.kafka.kafka:9092,kafka-1.kafka.kafka:9092,kafka-2.kafka.kafka:9092
      - DATASPONGE_VERIFY_EVERY=24h
