# SEEDS=https://example.com/ PGPASSWORD=... docker compose -f deploy/compose.yaml up --build --scale worker=4
services:
  db:
    image: postgres:15
    environment:
      POSTGRES_USER: skitter
      POSTGRES_DB: crawl
      POSTGRES_PASSWORD: ${PGPASSWORD:?choose a password for the database}
    volumes:
      - db:/var/lib/postgresql/data
    shm_size: 256m
    healthcheck:
      # Over TCP: the server that sets up a new volume listens only on its socket.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, skitter, -d, crawl]
      interval: 2s
      retries: 30
    restart: unless-stopped

  worker:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    entrypoint: [until-done]
    command: [crawl]
    environment:
      # Not in `command`, which Compose would cut at the first & or ;.
      SEEDS: ${SEEDS:?name the URLs to start from}
      PGPASSWORD: ${PGPASSWORD}
      SKITTER_STATE: postgresql://skitter@db/crawl
      SKITTER_OUTPUT: postgresql://skitter@db/crawl
      SKITTER_LISTEN: 0.0.0.0:9100
      SKITTER_LOG_FORMAT: json
    depends_on:
      db:
        condition: service_healthy
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:9100/healthz')"]
      interval: 30s
      timeout: 5s
    init: true
    restart: on-failure:5
    stop_grace_period: 15s

volumes:
  db:
