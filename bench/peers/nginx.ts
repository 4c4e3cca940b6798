import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { findFreePort } from "../../e2e/support/server-process.ts";
import { newFolder, startProcess } from "../support/process.ts";
import { install, type SetUp } from "./peer.ts";

/** The floor: it passes bytes to the engine's Chat route and back, and understands none of them. */
export async function startNginx({ engine }: SetUp) {
  const { command, version } = install("nginx");
  const [port, folder] = [await findFreePort(), newFolder()];
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
    (name) => `${name}_temp_path ${folder};`,
  );
  // As root it looks up the group "nobody", which Debian lacks.
  const account = process.getuid() === 0 ? "user root;" : "";
  writeFileSync(
    join(folder, "nginx.conf"),
    `${account} daemon off; master_process off; pid ${folder}/pid; error_log stderr;
    events { worker_connections 4096; }
    http {
      access_log off; keepalive_timeout 600; client_body_buffer_size 1m; keepalive_requests 1000000; ${temporary.join(" ")}
      upstream engine { server ${new URL(engine).host}; keepalive 64; keepalive_requests 1000000; }
      server {
        listen 127.0.0.1:${port};
        location /v1/responses {
          proxy_pass http://engine/v1/chat/completions;
          proxy_http_version 1.1; proxy_set_header Connection ""; proxy_buffering off;
        }
      }
    }`,
  );
  const flags = ["-e", "stderr", "-p", folder, "-c", "nginx.conf"];
  return { version, ...(await startProcess([command, ...flags], port)) };
}
