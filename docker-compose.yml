# It needs a .env from deploy/secrets.sh. docs/operations/deploy.md is the manual.
name: wakeline

x-settings: &settings
  WAKELINE_NATS_URL: nats://nats:4222
  WAKELINE_ADMIN_TOKEN_SHA256: ${WAKELINE_ADMIN_TOKEN_SHA256:?make a .env with deploy/secrets.sh}
  WAKELINE_WORKER_TOKEN_SHA256: ${WAKELINE_WORKER_TOKEN_SHA256:?}
  WAKELINE_AWAIT_RESTORE: ${WAKELINE_AWAIT_RESTORE:-}
  OTEL_EXPORTER_OTLP_ENDPOINT: ${OTEL_EXPORTER_OTLP_ENDPOINT:-}

x-database: &database
  WAKELINE_DATABASE_URL: postgres://wakeline@postgres:5432/wakeline
  PGPASSWORD: ${POSTGRES_PASSWORD:?}

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ['no-new-privileges:true']

x-service: &service
  <<: *confined
  build: .
  # A service needs up to WAKELINE_DRAIN_MS and 20 s more.
  stop_grace_period: 25s
  healthcheck:
    test: [CMD, curl, --fail, --silent, 'http://127.0.0.1:7420/health/ready']
    interval: 5s
    start_period: 60s

services:
  gateway:
    <<: *service
    command: [serve, gateway]
    environment:
      <<: *settings
      WAKELINE_NATS_USER: gateway
      WAKELINE_NATS_PASSWORD: ${NATS_GATEWAY_PASSWORD:?}
    ports: ['127.0.0.1:7420:7420']

  lifecycle:
    <<: *service
    command: [serve, lifecycle]
    environment:
      <<: *settings
      WAKELINE_NATS_USER: lifecycle
      WAKELINE_NATS_PASSWORD: ${NATS_LIFECYCLE_PASSWORD:?}
      WAKELINE_NATS_MONITOR_URL: http://nats:8222

  registry:
    <<: *service
    command: [serve, registry]
    environment:
      <<: [*settings, *database]
      WAKELINE_NATS_USER: registry
      WAKELINE_NATS_PASSWORD: ${NATS_REGISTRY_PASSWORD:?}

  persistence:
    <<: *service
    command: [serve, persistence]
    environment:
      <<: [*settings, *database]
      WAKELINE_NATS_USER: persistence
      WAKELINE_NATS_PASSWORD: ${NATS_PERSISTENCE_PASSWORD:?}

  worker:
    <<: *service
    command: [serve, worker]
    # Its turns get WAKELINE_TURN_GRACE_MS on top.
    stop_grace_period: 35s
    tmpfs: ['/tmp:exec']
    # The provider's variables and keys, which only the worker and the proxy get.
    env_file: [{ path: providers.env, required: false }]
    environment:
      <<: *settings
      WAKELINE_NATS_USER: worker
      WAKELINE_NATS_PASSWORD: ${NATS_WORKER_PASSWORD:?}
      WAKELINE_TOKEN: ${WAKELINE_WORKER_TOKEN:?}
      WAKELINE_PROXY_URL: http://proxy:7420

  proxy:
    <<: *service
    command: [serve, proxy]
    # Its calls get WAKELINE_PROXY_GRACE_MS on top.
    stop_grace_period: 85s
    env_file: [{ path: providers.env, required: false }]
    environment:
      <<: *settings
      WAKELINE_NATS_USER: proxy
      WAKELINE_NATS_PASSWORD: ${NATS_WORKER_PASSWORD:?}
      WAKELINE_TOKEN: ${WAKELINE_WORKER_TOKEN:?}
    ports: ['127.0.0.1:7421:7420']

  nats:
    <<: *confined
    image: nats:2.15.1-alpine
    command: [nats-server, --config, /etc/nats/nats.conf]
    environment:
      NATS_LIFECYCLE_PASSWORD: ${NATS_LIFECYCLE_PASSWORD:?}
      NATS_REGISTRY_PASSWORD: ${NATS_REGISTRY_PASSWORD:?}
      NATS_PERSISTENCE_PASSWORD: ${NATS_PERSISTENCE_PASSWORD:?}
      NATS_GATEWAY_PASSWORD: ${NATS_GATEWAY_PASSWORD:?}
      NATS_WORKER_PASSWORD: ${NATS_WORKER_PASSWORD:?}
      NATS_BACKUP_PASSWORD: ${NATS_BACKUP_PASSWORD:?}
      NATS_CLIENT_PASSWORD: ${NATS_CLIENT_PASSWORD:?}
    volumes:
      - ./k8s/base/nats:/etc/nats:ro
      - log:/data
    ports: ['127.0.0.1:4222:4222']
    healthcheck:
      # Compose restarts no container for being unhealthy, so the check ends a server that is stuck after a full disk.
      test:
        - CMD-SHELL
        - wget -q -O /dev/null http://127.0.0.1:8222/healthz || { sh /etc/nats/stuck.sh && kill 1; exit 1; }
      interval: 5s
      start_period: 60s

  postgres:
    image: postgres:17-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: wakeline
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ['views:/var/lib/postgresql/data']
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=wakeline]
      interval: 5s
      start_period: 60s

  jaeger:
    profiles: [traces]
    image: jaegertracing/jaeger:2.10.0
    restart: unless-stopped
    environment:
      JAEGER_LISTEN_HOST: 0.0.0.0
    ports: ['127.0.0.1:16686:16686', '127.0.0.1:4318:4318']

volumes:
  log:
  views:
