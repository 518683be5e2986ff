# A whole lake on one machine. Run ./make-env.sh once, and then: docker compose up --build --wait
name: datasponge

x-node: &node
  build:
    context: ../..
    dockerfile: deploy/docker/Dockerfile
  environment:
    DATASPONGE_KAFKA: kafka1:9092,kafka2:9092,kafka3:9092
    DATASPONGE_WAREHOUSE: postgres://sponge:${WAREHOUSE_PASSWORD:?run ./make-env.sh}@warehouse/warehouse
    DATASPONGE_KEY: ${DATASPONGE_KEY:?run ./make-env.sh}
    DATASPONGE_TOKEN: ${DATASPONGE_TOKEN:?run ./make-env.sh}
  # A new lake's topics get as many replicas as there are brokers then, so all three come first.
  depends_on:
    kafka1: {condition: service_healthy}
    kafka2: {condition: service_healthy}
    kafka3: {condition: service_healthy}
    warehouse: {condition: service_healthy}
  healthcheck:
    test: [CMD, curl, -fsS, "http://127.0.0.1:8470/readyz"]
    interval: 10s
    timeout: 5s
    start_period: 1m
  # A stop takes up to 30 s with an archive to complete.
  stop_grace_period: 45s
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-kafka: &kafka
  image: apache/kafka:4.1.0
  healthcheck:
    test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "127.0.0.1:9092"]
    interval: 30s
    timeout: 20s
    start_period: 2m
  stop_grace_period: 1m
  restart: unless-stopped

x-kafka-settings: &kafka-settings
  CLUSTER_ID: ZGF0YXNwb25nZS1sYWtlIQ
  KAFKA_PROCESS_ROLES: broker,controller
  KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
  KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
  KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
  KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka1:9093,2@kafka2:9093,3@kafka3:9093
  KAFKA_LOG_DIRS: /var/lib/kafka/data
  KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
  KAFKA_MIN_INSYNC_REPLICAS: 2
  KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0

services:
  node1:
    <<: *node
    command: [serve, --node, node1]
    ports: ["127.0.0.1:8470:8470"]
    volumes: ["node1:/var/lib/datasponge"]
  node2:
    <<: *node
    command: [serve, --node, node2]
    ports: ["127.0.0.1:8471:8470"]
    volumes: ["node2:/var/lib/datasponge"]
  node3:
    <<: *node
    command: [serve, --node, node3]
    ports: ["127.0.0.1:8472:8470"]
    volumes: ["node3:/var/lib/datasponge"]

  kafka1:
    <<: *kafka
    environment:
      <<: *kafka-settings
      KAFKA_NODE_ID: 1
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka1:9092
    volumes: ["kafka1:/var/lib/kafka/data"]
  kafka2:
    <<: *kafka
    environment:
      <<: *kafka-settings
      KAFKA_NODE_ID: 2
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka2:9092
    volumes: ["kafka2:/var/lib/kafka/data"]
  kafka3:
    <<: *kafka
    environment:
      <<: *kafka-settings
      KAFKA_NODE_ID: 3
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka3:9092
    volumes: ["kafka3:/var/lib/kafka/data"]

  warehouse:
    image: postgres:17
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run ./make-env.sh}
      WAREHOUSE_PASSWORD: ${WAREHOUSE_PASSWORD:?run ./make-env.sh}
    # Over TCP, because the server that runs warehouse.sql already answers on its socket.
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1]
      interval: 5s
      start_period: 1m
    ports: ["127.0.0.1:5433:5432"]
    volumes:
      - warehouse:/var/lib/postgresql/data
      - ./warehouse.sql:/docker-entrypoint-initdb.d/warehouse.sql:ro
    shm_size: 256m
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - prometheus:/prometheus
      - ../prometheus/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../prometheus/alerts.yml:/etc/prometheus/alerts.yml:ro
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run ./make-env.sh}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - grafana:/var/lib/grafana
      - ../grafana/datasource.yaml:/etc/grafana/provisioning/datasources/datasponge.yaml:ro
      - ../grafana/provider.yaml:/etc/grafana/provisioning/dashboards/datasponge.yaml:ro
      - ../grafana/dashboard.json:/etc/grafana/dashboards/datasponge.json:ro
    restart: unless-stopped

volumes:
  node1:
  node2:
  node3:
  kafka1:
  kafka2:
  kafka3:
  warehouse:
  prometheus:
  grafana:
