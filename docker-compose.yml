services:
  crowdroute:
    build: .
    env_file:
      - path: .env  # for the providers of language models
        required: false
    environment:
      CROWDROUTE_DATABASE_URL: postgresql://crowdroute@postgres/crowdroute
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD, for example in a file named .env}
      # Left empty, a token is generated and shown once in the log.
      CROWDROUTE_ADMIN_TOKEN: ${CROWDROUTE_ADMIN_TOKEN:-}
      CROWDROUTE_CORS_ORIGINS: ${CROWDROUTE_CORS_ORIGINS:-}
      CROWDROUTE_WEBHOOK_ALLOW_HOSTS: ${CROWDROUTE_WEBHOOK_ALLOW_HOSTS:-}
    ports:
      - 127.0.0.1:8000:8000
    depends_on:
      postgres:
        condition: service_healthy
    healthcheck:
      test: ["CMD", "python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s
      timeout: 5s
      start_period: 30s
    stop_grace_period: 30s
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: crowdroute
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD, for example in a file named .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which the temporary server of the image's first start does not listen on.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "crowdroute"]
      interval: 5s
      timeout: 5s
      retries: 12
    restart: unless-stopped

volumes:
  postgres:
