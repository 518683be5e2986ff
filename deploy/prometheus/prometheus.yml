global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

# One job for each lake, with a name that starts with datasponge. Scrape each node, and never a load balancer.
scrape_configs:
  - job_name: datasponge
    static_configs:
      - targets: ["node1:8470", "node2:8470", "node3:8470"]
