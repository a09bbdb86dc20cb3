# Database servers for trying verimux on one machine. Start the one you want, and point verimux at it:
#
#   docker compose -f examples/compose.yaml up --wait postgres
#   export VERIMUX_DATABASE_URL=postgresql://verimux:verimux@127.0.0.1:5432/verimux
#
#   docker compose -f examples/compose.yaml up --wait mariadb
#   export VERIMUX_DATABASE_URL=mysql://verimux:verimux@127.0.0.1:3306/verimux
#
# The passwords are public, so the ports are open to this machine alone.
name: verimux

services:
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
