# Temporal on PostgreSQL, its UI, and workers for every repository in ./projects.
# The console is at http://127.0.0.1:8234, and this prints a link that signs in:
#
#   docker compose exec worker ooda -C /projects/NAME console
#
# Whoever reaches Temporal or the UI can approve a change, so the host cannot,
# unless you add docker-compose.ports.yml. See docs/operations.md.
name: ooda

x-admin-tools: &admin-tools
  image: temporalio/admin-tools:1.32.0
  restart: "no"
  volumes:
    - ./deploy/temporal:/deploy:ro

services:
  postgres:
    image: postgres:16.10
    restart: unless-stopped
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: &password ${POSTGRES_PASSWORD:-temporal}
    volumes:
      - postgres:/var/lib/postgresql/data
    networks: [database]
    healthcheck:
      # Over TCP, since the image's first start runs a passing server on its socket alone.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, temporal]
      interval: 5s
      retries: 24

  schema:
    <<: *admin-tools
    command: [sh, /deploy/schema.sh]
    environment:
      SQL_PLUGIN: postgres12
      SQL_HOST: postgres
      SQL_PORT: "5432"
      SQL_USER: temporal
      SQL_PASSWORD: *password
    networks: [database]
    depends_on:
      postgres: {condition: service_healthy}

  temporal:
    image: temporalio/server:1.32.0
    restart: unless-stopped
    environment:
      DB: postgres12
      DB_PORT: "5432"
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: *password
      BIND_ON_IP: 0.0.0.0
      TEMPORAL_BROADCAST_ADDRESS: 127.0.0.1 # all of its services are in this container
      DYNAMIC_CONFIG_FILE_PATH: /deploy/dynamicconfig.yaml
      LOG_LEVEL: warn
    volumes:
      - ./deploy/temporal:/deploy:ro
    networks: [database, operators, workers]
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "7233"]
      interval: 5s
      retries: 24
    depends_on:
      schema: {condition: service_completed_successfully}

  namespace:
    <<: *admin-tools
    command: [sh, /deploy/namespace.sh]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_NAMESPACE: default
    networks: [operators]
    depends_on:
      temporal: {condition: service_healthy}

  ui:
    image: temporalio/ui:2.54.1
    restart: unless-stopped
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_UI_PORT: "8233"
      TEMPORAL_CORS_ORIGINS: http://127.0.0.1:8233,http://localhost:8233
      TEMPORAL_CSRF_COOKIE_INSECURE: "true" # it is plain HTTP
      TEMPORAL_WORKFLOW_RESET_DISABLED: "true" # a reset would repeat side effects
      TEMPORAL_DISABLE_NEWS_FETCH: "true"
    networks: [operators]
    depends_on:
      namespace: {condition: service_completed_successfully}

  worker:
    build: .
    restart: unless-stopped
    init: true
    user: ${OODA_UID:-1000}:${OODA_GID:-1000} # the owner of the repositories
    entrypoint: [sh, -c, exec ooda worker --metrics 9464 --console 0.0.0.0:8234 /projects/*/]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    env_file:
      - {path: worker.env, required: false} # what the configs name, such as GITHUB_TOKEN
    volumes:
      - ${OODA_PROJECTS:-./projects}:/projects
      - cache:/var/cache/ooda
    networks: [workers, outside]
    cap_drop: [ALL]
    cap_add: [SYS_PTRACE] # Docker's seccomp profile otherwise forbids pidfd_getfd, which the sandbox needs
    security_opt: [no-new-privileges:true]
    stop_grace_period: 30s
    healthcheck:
      test: [CMD, curl, -fsS, "http://127.0.0.1:9464/healthz"]
      interval: 30s
      start_period: 30s
    depends_on:
      namespace: {condition: service_completed_successfully}

  # One port for the consoles of any number of workers, which share their sign-in links.
  console:
    image: caddy:2.10.2-alpine
    restart: unless-stopped
    command: [caddy, reverse-proxy, --from, ":8234", --to, "worker:8234"]
    ports: ["127.0.0.1:8234:8234"]
    networks: [outside]
    depends_on: [worker]

volumes:
  postgres:
  cache:

# Workers run the repositories' code, so they share no network with PostgreSQL or the UI.
networks:
  database: &private
    internal: true
    # With an address on the bridge, the host would reach every port, published or not.
    driver_opts: {com.docker.network.bridge.inhibit_ipv4: "true"}
  operators: *private
  workers: *private
  outside:
