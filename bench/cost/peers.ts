import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { findFreePort } from "../../e2e/support/server-process.ts";
import { progress } from "../support/figures.ts";
import { newFolder, startProcess } from "../support/process.ts";
import { KEY } from "../support/router.ts";
import { SCRIPTS } from "../support/scripts.ts";

const BARE_PROXY = fileURLToPath(new URL("bare-proxy.mjs", import.meta.url));
const LITELLM = fileURLToPath(new URL("../../.programs/litellm", import.meta.url));
const LITELLM_PACKAGES = `litellm=1.82.6 python=3.12 fastapi uvicorn uvloop httptools orjson pyyaml
  backoff apscheduler python-multipart pyjwt cryptography websockets rich boto3 pynacl
  email-validator`.split(/\s+/);

const OFFLINE = {
  HF_HUB_OFFLINE: "1",
  LITELLM_LOCAL_MODEL_COST_MAP: "True",
  LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS: "True",
  LITELLM_LOCAL_BLOG_POSTS: "True",
  LITELLM_LOCAL_POLICY_TEMPLATES: "True",
};

/** The floor: it passes bytes to the engine's Chat route and back, and understands none of them. */
export async function startNginx(engine: string) {
  const command = ["/usr/sbin/nginx", process.env.NGINX].findLast(
    (path) => path && existsSync(path),
  );
  if (!command) throw new Error("nginx is needed. Install it, or set NGINX to its path.");

  const [port, folder] = [await findFreePort(), newFolder()];
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
    (name) => `${name}_temp_path ${folder};`,
  );
  writeFileSync(
    join(folder, "nginx.conf"),
    `daemon off; master_process off; pid ${folder}/pid; error_log stderr;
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
  return startProcess([command, "-e", "stderr", "-p", folder, "-c", "nginx.conf"], port);
}

export async function startBareProxy(engine: string) {
  const port = await findFreePort();
  return startProcess([process.execPath, BARE_PROXY, `${port}`, engine], port);
}

export async function startLiteLlm(engine: string) {
  const command = join(LITELLM, "bin/litellm");
  if (!existsSync(command)) {
    progress("Installing LiteLLM from conda-forge, with micromamba, in .programs/litellm");
    const flags = ["--yes", "--quiet", "--override-channels", "--channel", "conda-forge"];
    execFileSync("micromamba", ["create", ...flags, "--prefix", LITELLM, ...LITELLM_PACKAGES]);
  }

  const [port, folder] = [await findFreePort(), newFolder()];
  // Only its admin login needs this package, which conda-forge lacks.
  mkdirSync(join(folder, "fastapi_sso/sso"), { recursive: true });
  writeFileSync(join(folder, "fastapi_sso/sso/base.py"), "OpenID = DiscoveryDocument = dict\n");
  writeFileSync(join(folder, "fastapi_sso/sso/microsoft.py"), "MicrosoftSSO = object\n");

  // As `openai/…`, a request would be passed on and not translated.
  const model_list = Object.keys(SCRIPTS).map((name) => ({
    model_name: name,
    litellm_params: { model: `custom_openai/${name}`, api_base: `${engine}/v1`, api_key: "none" },
  }));
  const config = join(folder, "config.yaml");
  writeFileSync(config, JSON.stringify({ model_list, general_settings: { master_key: KEY } }));

  const flags = [
    "--config",
    config,
    "--host",
    "127.0.0.1",
    "--port",
    `${port}`,
    "--telemetry",
    "False",
    "--keepalive_timeout",
    "600",
  ];
  return startProcess([command, ...flags], port, { ...OFFLINE, PYTHONPATH: folder });
}
