# ebb and its servers, for a trial on one machine: the passwords are public and
# Temporal is its development server. The Web UI is at http://127.0.0.1:8233.
name: ebb

services:
  postgres:
    image: postgres:18
    environment:
      POSTGRES_USER: ebb
      POSTGRES_PASSWORD: ebb
      POSTGRES_DB: app
    ports:
      - 127.0.0.1:5432:5432
    volumes:
      - postgres:/var/lib/postgresql
      - ./examples/compose.sql:/docker-entrypoint-initdb.d/compose.sql:ro
    healthcheck:
      # Over TCP, which stays shut while the image sets the database up.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=ebb, --dbname=app]
      interval: 2s
      retries: 30

  temporal:
    image: temporalio/temporal:1.7.0
    command: [server, start-dev, --ip=0.0.0.0, --db-filename=/home/temporal/state.db]
    environment:
      TEMPORAL_VERSION_CHECK_DISABLED: "1"
    ports:
      - 127.0.0.1:7233:7233
      - 127.0.0.1:8233:8233
    volumes:
      - temporal:/home/temporal
    healthcheck:
      test: [CMD, temporal, operator, namespace, describe, --namespace=default, --address=127.0.0.1:7233]
      interval: 2s
      retries: 30

  worker:
    build: .
    command: [worker]
    environment:
      EBB_DATABASE_URL: postgres://ebb:ebb@postgres:5432/app?sslmode=disable
      EBB_POLICY: /etc/ebb/ebb.yaml
      TEMPORAL_ADDRESS: temporal:7233
    volumes:
      - ./examples/compose.yaml:/etc/ebb/ebb.yaml:ro
      - archive:/archive
    depends_on:
      postgres:
        condition: service_healthy
      temporal:
        condition: service_healthy
    restart: unless-stopped

volumes:
  archive:
  postgres:
  temporal:
