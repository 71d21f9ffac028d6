# A fleet of two hosts. docs/guides/deploy.md says how to use it.
name: bestir

x-confined: &confined
  user: "1000:1000"
  init: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  restart: unless-stopped
  logging:
    driver: json-file
    options: { max-size: 10m, max-file: "2" }

x-checks: &checks
  interval: 5s
  timeout: 10s
  retries: 6
  start_period: 2m

x-service: &service
  <<: *confined
  image: bestir:local
  pull_policy: never
  depends_on:
    nats: { condition: service_healthy }
  healthcheck:
    <<: *checks
    test: [CMD, wget, -q, -O, /dev/null, http://127.0.0.1:9464/healthz]

x-bus: &bus
  BESTIR_NATS_URL: tls://nats:4222
  BESTIR_NATS_CREDS: /run/secrets/centre/centre.nk
  BESTIR_NATS_CA: /run/secrets/centre/cert.pem

x-centre: &centre
  <<: *service
  hostname: centre
  read_only: true
  networks: [centre]
  environment: *bus
  env_file: [{ path: infra/docker/centre.env, required: false }]

x-host: &host
  <<: *service
  command: [sh, /opt/bestir/host.sh]
  networks: [hosts]
  stop_grace_period: 30s

services:
  setup:
    <<: *confined
    image: bestir:local
    pull_policy: never
    build:
      context: .
      dockerfile: infra/docker/Dockerfile
      args: [AGENT_PACKAGES, BESTIR_COMMIT]
    command: [sh, /opt/bestir/setup.sh, nats]
    restart: "no"
    network_mode: none
    volumes:
      - keys:/secrets/made
      - nats-keys:/secrets/nats
      - centre-keys:/secrets/centre
      - host-1-keys:/secrets/host-1
      - host-2-keys:/secrets/host-2
      - nats-data:/data/nats-1

  nats:
    <<: *confined
    image: nats:2.15.1-alpine
    command: [--config, /run/secrets/nats/server-1.conf]
    read_only: true
    networks: [centre, hosts]
    depends_on:
      setup: { condition: service_completed_successfully }
    volumes:
      - nats-keys:/run/secrets/nats:ro
      - nats-data:/data
    healthcheck:
      <<: *checks
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz?js-enabled-only=true"]

  fold:
    <<: *centre
    command: [bestir-fold]
    volumes:
      - centre-keys:/run/secrets/centre:ro
      - fold-home:/home/node

  wake-router:
    <<: *centre
    command: [bestir-wake-router]
    volumes:
      - centre-keys:/run/secrets/centre:ro
      - wake-router-home:/home/node

  gateway:
    <<: *centre
    command: [bestir-gateway]
    environment:
      <<: *bus
      BESTIR_GATEWAY_ADDRESS: 0.0.0.0
      BESTIR_GATEWAY_PORT: ${BESTIR_GATEWAY_PORT:-7480}
    ports:
      - 127.0.0.1:${BESTIR_GATEWAY_PORT:-7480}:${BESTIR_GATEWAY_PORT:-7480}
    volumes:
      - centre-keys:/run/secrets/centre:ro
      - gateway-home:/home/node

  host-1:
    <<: *host
    hostname: host-1
    env_file: [{ path: infra/docker/host-1.env, required: false }]
    volumes:
      - host-1-keys:/run/secrets/host:ro
      - host-1-home:/home/node
      - host-1-work:/work

  host-2:
    <<: *host
    hostname: host-2
    env_file: [{ path: infra/docker/host-2.env, required: false }]
    volumes:
      - host-2-keys:/run/secrets/host:ro
      - host-2-home:/home/node
      - host-2-work:/work

# Agents can reach the bus, with their host's key, and nothing else of the centre.
networks:
  centre:
  hosts:

volumes:
  keys:
  nats-keys:
  nats-data:
  centre-keys:
  fold-home:
  wake-router-home:
  gateway-home:
  host-1-keys:
  host-1-home:
  host-1-work:
  host-2-keys:
  host-2-home:
  host-2-work:
