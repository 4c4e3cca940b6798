#!/usr/bin/env bash
# Installs Callsign as its users do, from a packed tarball and from a git URL of HEAD, and checks
# that each installed command answers a request. The test suites only ever run the checkout.
set -euo pipefail

project=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
scratch=$(mktemp -d)
server_pid=""

stop_server() {
  if [[ -n $server_pid ]]; then
    kill "$server_pid" 2>/dev/null || true
    wait "$server_pid" || true
    server_pid=""
  fi
}
trap 'stop_server; rm -rf "$scratch"' EXIT

fail() {
  echo "check-install: $1 The server's output:" >&2
  cat "$scratch/server.log" >&2
  exit 1
}

find_free_port() {
  node --eval '
    const listener = require("node:net").createServer().listen(0, "127.0.0.1", () => {
      process.stdout.write(String(listener.address().port));
      listener.close();
    });'
}

request() {
  curl --silent --noproxy "*" --max-time 30 "$@"
}

# Prints a field of the JSON object on standard input.
field() {
  node --print 'JSON.parse(require("node:fs").readFileSync(0))[process.argv[1]]' -- "$1"
}

wait_for_health() {
  local url=$1 deadline=$((SECONDS + 30))
  until request --fail --output /dev/null "$url/health"; do
    kill -0 "$server_pid" 2>/dev/null || fail "The server ended before it was healthy."
    ((SECONDS < deadline)) || fail "The server was not healthy in time."
    sleep 0.2
  done
}

expect_completed_response() {
  local url=$1 reply
  reply=$(request --header "Content-Type: application/json" \
    --data '{"model":"demo","input":"Hi"}' "$url/v1/responses") || fail "The request failed."
  node --eval 'process.exit(JSON.parse(process.argv[1]).status === "completed" ? 0 : 1)' \
    -- "$reply" 2>/dev/null || fail "Expected a completed response, but got: $reply."
}

# Documents are read by a worker process, with libraries and character maps outside the bundle. The
# demo model takes no files, so a vector store shows whether they were read.
expect_documents() {
  local url=$1 name file store
  for name in cjk-unembedded.pdf handbook.docx; do
    file=$(request --form purpose=assistants --form "file=@$project/test/fixtures/documents/$name" \
      "$url/v1/files" | field id)
    store=$url/v1/vector_stores/$(request --header "Content-Type: application/json" \
      --data "{\"file_ids\":[\"$file\"]}" \
      "$url/v1/vector_stores" | field id)
    local deadline=$((SECONDS + 30))
    until [[ $(request "$store/files/$file" | field status) == completed ]]; do
      ((SECONDS < deadline)) || fail "$name was not read: $(request "$store/files/$file")."
      sleep 0.2
    done
  done
}

# Google's library is not in the bundle, and is loaded only for such an upstream. A start asks for no
# token, and every address here is a closed port on loopback.
expect_google_library() {
  local port=$1 closed
  closed=127.0.0.1:$(find_free_port)
  echo '{ "type": "authorized_user", "client_id": "a", "client_secret": "b", "refresh_token": "c",
    "token_uri": "http://'"$closed"'/token" }' >key.json

  HOME=$PWD CLOUDSDK_CONFIG=$PWD GCE_METADATA_HOST=$closed METADATA_SERVER_DETECTION=none \
    node_modules/.bin/callsign serve --port "$port" --google-credentials key.json \
    --upstream "http://$closed/v1/projects/p/locations/l/publishers/google" \
    >"$scratch/server.log" 2>&1 &
  server_pid=$!

  wait_for_health "http://127.0.0.1:$port"
  stop_server
}

check_install() {
  local name=$1 package=$2 port
  echo "check-install: installing from $name"

  mkdir "$scratch/$name"
  cd "$scratch/$name"
  echo '{ "private": true }' >package.json
  npm install --no-audit --no-fund "$package"

  port=$(find_free_port)
  node_modules/.bin/callsign serve --port "$port" >"$scratch/server.log" 2>&1 &
  server_pid=$!

  wait_for_health "http://127.0.0.1:$port"
  expect_completed_response "http://127.0.0.1:$port"
  request --fail --output /dev/null "http://127.0.0.1:$port/console/console.js" ||
    fail "The console is missing."
  expect_documents "http://127.0.0.1:$port"
  stop_server
  expect_google_library "$(find_free_port)"
  echo "check-install: the install from $name works"
}

cd "$project"
npm pack --loglevel warn --pack-destination "$scratch" >/dev/null
commit=$(git rev-parse HEAD)

check_install tarball "$scratch"/*.tgz
check_install git "git+file://$project#$commit"
