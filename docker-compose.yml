# Temporal and one worker on this machine, serving the cluster of your kubeconfig.
# docs/deployment.md says how to write the kubeconfig and poolwright.env.
name: poolwright

services:
  postgres:
    image: postgres:16.4-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: &password ${POSTGRES_PASSWORD:-temporal}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the server that initialises the data listens on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, temporal]
      interval: 2s
      retries: 30

  # Creates both databases, or brings them up to this version.
  schema:
    image: &tools temporalio/admin-tools:${TEMPORAL_VERSION:-1.31.0}
    depends_on:
      postgres: { condition: service_healthy }
    environment:
      SQL_PASSWORD: *password
    entrypoint: [/bin/sh, -ec]
    command:
      - |
        prepare() {
          tool="temporal-sql-tool --plugin postgres12 --ep postgres -p 5432 -u temporal --db $$1"
          $$tool create
          $$tool setup-schema -v 0.0
          $$tool update-schema -d /etc/temporal/schema/postgresql/v12/$$2/versioned
        }
        prepare temporal temporal
        prepare temporal_visibility visibility

  temporal:
    image: temporalio/server:${TEMPORAL_VERSION:-1.31.0}
    restart: unless-stopped
    depends_on:
      schema: { condition: service_completed_successfully }
    environment:
      DB: postgres12
      DB_PORT: 5432
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: *password
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: &dynamic /etc/temporal/dynamic.yaml
    configs:
      - { source: dynamic, target: *dynamic }
    ports:
      - 127.0.0.1:7233:7233
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, '7233']
      interval: 5s
      start_period: 1m

  namespace:
    image: *tools
    depends_on:
      temporal: { condition: service_healthy }
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    entrypoint: [/bin/sh, -c]
    # The port opens before the server can register a namespace.
    command:
      - |
        for attempt in $$(seq 30); do
          temporal operator namespace describe --namespace default && exit
          temporal operator namespace create --namespace default --retention 72h
          sleep 2
        done
        exit 1

  ui:
    image: temporalio/ui:2.44.1
    restart: unless-stopped
    depends_on:
      namespace: { condition: service_completed_successfully }
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      # It is served over plain HTTP, on loopback.
      TEMPORAL_CSRF_COOKIE_INSECURE: 'true'
    ports:
      - 127.0.0.1:8233:8080
    healthcheck:
      test: [CMD, wget, --quiet, --spider, 'http://127.0.0.1:8080']
      interval: 10s

  worker:
    build: .
    image: poolwright:0.1.0
    restart: unless-stopped
    depends_on:
      namespace: { condition: service_completed_successfully }
    # Must be able to read the two mounts below.
    user: ${POOLWRIGHT_USER:-1000:1000}
    read_only: true
    cap_drop: [ALL]
    security_opt: ['no-new-privileges:true']
    mem_limit: 1g
    stop_grace_period: 30s
    env_file:
      - { path: poolwright.env, required: false }
    environment:
      NODE_OPTIONS: --max-old-space-size=512 --max-semi-space-size=8
      KUBECONFIG: /etc/poolwright/kubeconfig
      GOOGLE_APPLICATION_CREDENTIALS: /etc/poolwright/google.json
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_UI_URL: http://localhost:8233
    volumes:
      - type: bind
        source: ${KUBECONFIG:-~/.kube/config}
        target: /etc/poolwright/kubeconfig
        read_only: true
        bind: { create_host_path: false }
      - type: bind
        source: ${GOOGLE_APPLICATION_CREDENTIALS:-/dev/null}
        target: /etc/poolwright/google.json
        read_only: true
        bind: { create_host_path: false }
    ports:
      - 127.0.0.1:8080:8080
    healthcheck:
      test:
        - CMD
        - node
        - --eval
        - "fetch('http://127.0.0.1:8081/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))"
      interval: 10s
      start_period: 30s

configs:
  dynamic:
    content: '{}'

volumes:
  postgres:
