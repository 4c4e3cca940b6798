// How each agent is run. `setUp` gives its command, and the files and variables that point it at
// Callsign as the manual says and keep it offline. `tools` writes the task's calls in its own tools.
// `projectFiles` are the settings that it reads from the project.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fieldsFor, pointedAt, setupsIn } from "../setups.ts";

const CODEX_OFFLINE = readFileSync(new URL("../codex-offline.toml", import.meta.url), "utf8");

/** The path of each API, under the name that the manual gives it and in the manual's order. */
export const API_PATHS = {
  Responses: "/v1/responses",
  "Chat Completions": "/v1/chat/completions",
  Messages: "/v1/messages",
};

/** An agent's JSON file from the manual, with its provider `callsign` set to this API. */
function configurationFor(api, heading, providersKey) {
  const configuration = JSON.parse(setupsIn("json", heading)[0]);
  Object.assign(configuration[providersKey].callsign, fieldsFor(api, heading));
  return JSON.stringify(configuration);
}

const prefixLines = (prefix, text) => text.trimEnd().replace(/^/gm, prefix);
const shell = (cmd) => ["exec_command", { cmd, login: false, yield_time_ms: 30_000 }];
const patch = (...lines) => [
  "apply_patch",
  { input: ["*** Begin Patch", ...lines, "*** End Patch\n"].join("\n") },
];

const CLAUDE_CODE_PERMISSIONS = {
  allow: ["Edit(./**)", "Bash(ls)", "Bash(rg *)", "Bash(node --test *)", "WebSearch"],
};

export const claudeCode = {
  projectFiles: {
    ".claude/settings.local.json": JSON.stringify({ permissions: CLAUDE_CODE_PERMISSIONS }),
  },
  setUp: (baseURL) => ({
    command: "claude --print",
    files: { ".claude/settings.json": pointedAt(baseURL, setupsIn("json", "Claude Code")[0]) },
    env: {
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      DISABLE_AUTOUPDATER: "1",
      DISABLE_ERROR_REPORTING: "1",
      DISABLE_TELEMETRY: "1",
    },
  }),
  tools: (project) => ({
    list: () => ["Bash", { command: "ls" }],
    read: (file) => ["Read", { file_path: join(project, file), limit: 100 }],
    search: (text) => ["Bash", { command: `rg "${text}" .` }],
    run: (command) => ["Bash", { command, timeout: 30_000 }],
    edit: (file, old_string, new_string) => [
      "Edit",
      { file_path: join(project, file), old_string, new_string, replace_all: false },
    ],
    write: (file, content) => ["Write", { file_path: join(project, file), content }],
    changed: /successfully/,
  }),
};

export const codex = {
  setUp: (baseURL) => ({
    command: "codex exec --skip-git-repo-check --sandbox workspace-write",
    files: {
      // Callsign's catalog is what gives Codex `apply_patch`.
      ".codex/config.toml": `${CODEX_OFFLINE}${pointedAt(baseURL, setupsIn("toml")[0])}model_catalog_url = "${baseURL}/models"\n`,
    },
    env: { CALLSIGN_KEY: "unused" },
  }),
  tools: () => ({
    list: () => shell("ls"),
    read: (file) => shell(`cat ${file}`),
    search: (text) => shell(`rg "${text}" .`),
    run: shell,
    edit: (file, before, after) =>
      patch(`*** Update File: ${file}`, "@@", prefixLines("-", before), prefixLines("+", after)),
    write: (file, text) => patch(`*** Add File: ${file}`, prefixLines("+", text)),
    changed: /Success\. Updated the following files/,
  }),
};

const OPENCODE_DISABLED = [
  "AUTOUPDATE",
  "MODELS_FETCH",
  "DEFAULT_PLUGINS",
  "LSP_DOWNLOAD",
  "CLAUDE_CODE",
  "EXTERNAL_SKILLS",
];

export const opencode = {
  setUp: (baseURL, { api, store = false }) => ({
    // Without a title, opencode asks the model for one.
    command: "opencode run --thinking --title Task",
    files: {
      ".config/opencode/opencode.json": pointedAt(
        baseURL,
        configurationFor(api, "opencode", "provider"),
      ),
    },
    env: {
      ...Object.fromEntries(OPENCODE_DISABLED.map((name) => [`OPENCODE_DISABLE_${name}`, "1"])),
      OPENCODE_PURE: "1",
      OPENCODE_CONFIG_CONTENT: JSON.stringify({
        autoupdate: false,
        share: "disabled",
        provider: {
          callsign: { models: { "my-model": { options: api === "Responses" ? { store } : {} } } },
        },
      }),
      npm_config_offline: "true",
    },
  }),
  tools: (project) => ({
    list: () => ["glob", { pattern: "*" }],
    read: (file) => ["read", { filePath: join(project, file), limit: 100 }],
    search: (pattern) => ["grep", { pattern }],
    run: (command) => ["bash", { command, timeout: 30_000 }],
    edit: (file, oldString, newString) => [
      "edit",
      { filePath: join(project, file), oldString, newString, replaceAll: false },
    ],
    write: (file, content) => ["write", { filePath: join(project, file), content }],
    changed: /successfully/,
  }),
};

export const pi = {
  setUp: (baseURL, { api }) => ({
    command: "pi --provider callsign --model my-model --print",
    files: {
      ".pi/agent/models.json": pointedAt(baseURL, configurationFor(api, "pi", "providers")),
      ".pi/agent/settings.json": JSON.stringify({ enableInstallTelemetry: false }),
    },
    env: { PI_OFFLINE: "1", PI_TELEMETRY: "0", PI_SKIP_VERSION_CHECK: "1" },
  }),
  tools: () => ({
    list: () => ["bash", { command: "ls" }],
    read: (path) => ["read", { path, limit: 100 }],
    search: (text) => ["bash", { command: `rg "${text}" .` }],
    run: (command) => ["bash", { command, timeout: 30 }],
    edit: (path, oldText, newText) => ["edit", { path, edits: [{ oldText, newText }] }],
    write: (path, content) => ["write", { path, content }],
    changed: /^Successfully/,
  }),
};

const qwenCommandFor = (api) => setupsIn("sh", "Qwen Code")[Object.keys(API_PATHS).indexOf(api)];

export const qwenCode = {
  setUp: (baseURL, { api }) => ({
    command: `${pointedAt(baseURL, qwenCommandFor(api)).trim()} --approval-mode yolo`,
    files: { ".qwen/settings.json": JSON.stringify({ general: { enableAutoUpdate: false } }) },
    env: { QWEN_TELEMETRY_ENABLED: "0", QWEN_USAGE_STATISTICS_ENABLED: "0" },
  }),
  tools: (project) => ({
    list: () => ["glob", { pattern: "*" }],
    read: (file) => ["read_file", { file_path: join(project, file), limit: 100 }],
    search: (pattern) => ["grep_search", { pattern }],
    run: (command) => ["run_shell_command", { command, timeout: 30_000 }],
    edit: (file, old_string, new_string) => [
      "edit",
      { file_path: join(project, file), old_string, new_string },
    ],
    write: (file, content) => ["write_file", { file_path: join(project, file), content }],
    changed: /has been updated|Successfully created/,
  }),
};
