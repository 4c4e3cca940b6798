# Callsign on PostgreSQL. Set the three variables, in the shell or in .env, then: docker compose up
services:
  callsign:
    build: .
    ports:
      - "30000:30000"
    environment:
      CALLSIGN_DB: postgres://callsign@postgres/callsign
      PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
      CALLSIGN_API_KEY: ${CALLSIGN_API_KEY:?choose the key that clients will send}
      CALLSIGN_UPSTREAM: ${CALLSIGN_UPSTREAM:?name the workers, such as http://host.docker.internal:8000}
    extra_hosts:
      - host.docker.internal:host-gateway
    depends_on:
      postgres:
        condition: service_healthy
    # Longer than timeouts.drain, so that running streams can end.
    stop_grace_period: 35s
    restart: unless-stopped

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: callsign
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=callsign]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  postgres:
