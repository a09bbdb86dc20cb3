# Database servers for trying verimux on one machine. Start the one you want, and point verimux at it:
#
#   docker compose -f examples/compose.yaml up --wait postgres
#   export VERIMUX_DATABASE_URL=postgresql://verimux:verimux@127.0.0.1:5432/verimux
#
#   docker compose -f examples/compose.yaml up --wait mariadb
#   export VERIMUX_DATABASE_URL=mysql://verimux:verimux@127.0.0.1:3306/verimux
#
# Or start the gateway on PostgreSQL, from a checkout, with your vendors' keys and VERIMUX_SECRET in .env.
# No test builds its image.
#
#   docker compose -f examples/compose.yaml up --wait gateway
#   docker compose -f examples/compose.yaml run --rm gateway sources set checkout --weights A:1
#   docker compose -f examples/compose.yaml run --rm gateway keys create checkout
#
# The passwords are public, so the ports are open to this machine alone.
name: verimux

services:
  gateway:
    build: ..
    env_file: [{ path: ../.env, required: false }]
    environment:
      VERIMUX_DATABASE_URL: postgresql://verimux:verimux@postgres:5432/verimux
    ports: ["127.0.0.1:8421:8421"]
    depends_on:
      postgres: { condition: service_healthy }
    # It finishes the calls under way, and a call may take up to 60 s.
    stop_grace_period: 70s

  postgres:
    image: postgres:15
    environment:
      POSTGRES_DB: verimux
      POSTGRES_USER: verimux
      POSTGRES_PASSWORD: verimux
    ports: ["127.0.0.1:5432:5432"]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: ["CMD", "pg_isready", "--host=127.0.0.1", "--username=verimux"]
      interval: 1s
      retries: 60

  mariadb:
    image: mariadb:10.11
    environment:
      MARIADB_DATABASE: verimux
      MARIADB_USER: verimux
      MARIADB_PASSWORD: verimux
      MARIADB_ROOT_PASSWORD: verimux
    ports: ["127.0.0.1:3306:3306"]
    volumes: ["mariadb:/var/lib/mysql"]
    healthcheck:
      test: ["CMD", "healthcheck.sh", "--connect", "--innodb_initialized"]
      interval: 1s
      retries: 60

volumes:
  postgres:
  mariadb:
