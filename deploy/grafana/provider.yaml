apiVersion: 1
providers:
  - name: datasponge
    type: file
    options:
      path: /etc/grafana/dashboards
