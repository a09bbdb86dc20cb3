#!/usr/bin/env bash
# Runs tests on Oracle's MySQL 8.4, from conda-forge: test/store/mysql8.sh [vitest arguments]
# Needs micromamba, a built package and, off x86-64, qemu-user-static. MYSQL8_HOME keeps the download between runs.
set -euo pipefail
cd "$(dirname "$0")/../.."

home=${MYSQL8_HOME:-${TMPDIR:-/tmp}/verimux-mysql8}
if [ ! -x "$home/env/bin/mysqld" ]; then
  CONDA_OVERRIDE_GLIBC=2.28 micromamba create -qy -p "$home/env" -c conda-forge --platform linux-64 \
    mysql-server=8.4 sysroot_linux-64=2.28
fi
mysqld=("$home/env/bin/mysqld" --no-defaults --user="$(id -un)" --innodb-use-native-aio=0)
if [ "$(uname -m)" != x86_64 ]; then
  mysqld=(qemu-x86_64-static -L "$home/env/x86_64-conda-linux-gnu/sysroot" "${mysqld[@]}")
fi
if [ ! -d "$home/empty" ]; then
  rm -rf "$home/initializing"
  "${mysqld[@]}" --initialize-insecure --datadir="$home/initializing"
  mv "$home/initializing" "$home/empty"
fi

run=$(mktemp -d)
server=
stop() {
  if [ -n "$server" ]; then kill "$server" && wait "$server" || true; fi
}
trap 'stop; rm -rf "$run"' EXIT
cp -r "$home/empty" "$run/data"
echo "CREATE DATABASE IF NOT EXISTS test;" >"$run/init.sql"
for user in test remote local; do
  echo "CREATE USER IF NOT EXISTS '$user' IDENTIFIED BY 'test';"
  echo "GRANT ALL ON *.* TO '$user' WITH GRANT OPTION;"
done >>"$run/init.sql"
port=$(node -e 'const s = net.createServer().listen(0, "127.0.0.1", () => { console.log(`${s.address().port}`); s.close(); })')

# It waits without logging in, which would fill the server's login cache.
start() {
  : >"$run/log"
  "${mysqld[@]}" --datadir="$run/data" --socket="$run/socket" --bind-address=127.0.0.1 --port="$port" --mysqlx=OFF \
    --init-file="$run/init.sql" --performance-schema=OFF --innodb-flush-log-at-trx-commit=2 --sync-binlog=0 2>>"$run/log" &
  server=$!
  until grep -q "ready for connections" "$run/log"; do
    kill -0 "$server" || { cat "$run/log"; exit 1; }
    sleep 0.5
  done
}

unset VERIMUX_TEST_POSTGRES_URL
export VERIMUX_TEST_MYSQL_URL="mysql://test:test@127.0.0.1:$port/test"
status=0
start

# A verifier serves calls, says so, and must serve again once the server is back with an empty login cache.
mkfifo "$run/serving"
node test/store/restart.mjs "$VERIMUX_TEST_MYSQL_URL" "$run/socket" "$run/data/public_key.pem" >"$run/serving" &
verifier=$!
read -r _ <"$run/serving"
stop
start
wait "$verifier" && echo "A verifier carried on through a restart of the server." || status=1

if [ $# -eq 0 ]; then set -- test/store test/faults test/project/dumps.test.ts -t mysql; fi
npx vitest run --maxWorkers=1 --testTimeout=120000 "$@" || status=1
exit $status
