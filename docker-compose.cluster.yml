# The same fleet on three NATS servers, any one of which may fail:
#   docker compose -f docker-compose.yml -f docker-compose.cluster.yml up --detach --wait
# It is a project of its own, since a certificate and a store are made for their servers.
name: bestir-cluster

x-service: &service
  depends_on:
    nats-2: { condition: service_healthy }
    nats-3: { condition: service_healthy }

x-centre: &centre
  <<: *service
  environment:
    BESTIR_NATS_URL: tls://nats:4222,tls://nats-2:4222,tls://nats-3:4222
    BESTIR_REPLICAS: "3"

services:
  setup:
    command: [sh, /opt/bestir/setup.sh, "nats,nats-2,nats-3"]
    volumes:
      - nats-2-data:/data/nats-2
      - nats-3-data:/data/nats-3

  nats-2:
    extends: { file: docker-compose.yml, service: nats }
    command: [--config, /run/secrets/nats/server-2.conf]
    volumes:
      - nats-2-data:/data

  nats-3:
    extends: { file: docker-compose.yml, service: nats }
    command: [--config, /run/secrets/nats/server-3.conf]
    volumes:
      - nats-3-data:/data

  fold: *centre
  wake-router: *centre
  gateway: *centre
  host-1: *service
  host-2: *service

volumes:
  nats-2-data:
  nats-3-data:
