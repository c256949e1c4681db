# Publishes Temporal and its UI on 127.0.0.1, where every user of the host can
# reach them, and so approve a change:
#
#   docker compose -f docker-compose.yml -f docker-compose.ports.yml up -d
services:
  temporal:
    ports: ["127.0.0.1:7233:7233"]
    networks: [published]
  ui:
    ports: ["127.0.0.1:8233:8233"]
    networks: [published]
  worker:
    environment:
      OODA_TEMPORAL_UI: http://127.0.0.1:8233

# Docker publishes no port from an internal network.
networks:
  published:
