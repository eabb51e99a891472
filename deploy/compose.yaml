# Unrun: this file passes `docker compose config`, but has not been started. See docs/operations.md.
#
#   cd deploy
#   cp ../.env.example .env && chmod 600 .env                  # then fill in a token and a model
#   echo "POSTGRES_PASSWORD=$(openssl rand -hex 24)" >> .env   # it goes into a URL, so letters and digits only
#   docker compose up -d --build --scale worker=2
name: lorebot

# Both keep the image's health check, which asks /readyz: the platforms, and a write to the database.
x-lorebot: &lorebot
  build: ..
  env_file: .env
  environment:
    LOREBOT_DATABASE: postgresql://lorebot:${POSTGRES_PASSWORD:?set it in deploy/.env}@database/lorebot
  volumes:
    # The embedding model and copies of stored files. It is shared, so a removed worker leaves no erased file behind.
    - cache:/data
  depends_on:
    database:
      condition: service_healthy
  restart: unless-stopped
  stop_grace_period: 15s
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  database:
    image: pgvector/pgvector:pg18
    command: [postgres, -c, max_connections=200] # each bot or worker takes up to 10
    environment:
      POSTGRES_USER: lorebot
      POSTGRES_DB: lorebot
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env} # read only when the volume is new
    volumes:
      - database:/var/lib/postgresql
    shm_size: 256mb
    healthcheck:
      # By TCP, since the server that sets up a new volume listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=lorebot]
      interval: 5s
      timeout: 5s
      retries: 5
      start_period: 60s
    restart: unless-stopped

  bot:
    <<: *lorebot
    command: [run]
    # ports: ["127.0.0.1:3000:3000"] # for Slack's HTTP events

  worker:
    <<: *lorebot
    command: [worker]

volumes:
  database:
  cache:
