import { spawnSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { PROJECT } from "../../test/support/project.ts";

interface Program {
  /**
   * The environment variable that names the program's path. When set, nothing else is tried.
   * A program without one is pinned by this project, and is looked for only in its folder.
   */
  variable?: string;
  /** Where `.ci/run` puts the program, relative to the project. It is searched before PATH. */
  folder?: string;
  /** Holds a `VERSION/bin` for each installed version, off PATH. The newest is searched first. */
  versions?: string;
  commands: string[];
  /** Arguments that succeed only when this copy of the program is fit for the tests. */
  probe?: string[];
  howToGet: string;
}

const PROGRAMS = {
  "llama-server": {
    variable: "LLAMA_SERVER",
    folder: ".programs/llama/bin",
    commands: ["llama-server"],
    howToGet: "Install llama.cpp (from conda-forge, Homebrew or winget)",
  },
  python: {
    variable: "PYTHON",
    folder: ".programs/python/bin",
    commands: ["python3", "python"],
    probe: ["-c", "import importlib.metadata as packages; packages.version('openai')"],
    howToGet: "Install Python and its openai package (pip install openai)",
  },
  "python-clients": {
    folder: ".programs/python/bin",
    commands: ["python"],
    probe: ["-c", "import importlib.metadata as packages; packages.version('anthropic')"],
    howToGet: "Run '.ci/install-python-clients' to install Python and the agent SDKs",
  },
  "trained-model": {
    folder: ".programs/trained-model",
    commands: ["model.gguf"],
    howToGet: "Run '.ci/install-model' to download and convert SmolLM2-135M-Instruct",
  },
  "embedding-model": {
    folder: ".programs/embedding-model",
    commands: ["model.gguf"],
    howToGet: "Run '.ci/install-model' to download and convert all-MiniLM-L6-v2",
  },
  ollama: {
    variable: "OLLAMA",
    folder: ".programs/ollama/bin",
    commands: ["ollama"],
    howToGet: "Install Ollama (from conda-forge, Homebrew or winget)",
  },
  postgres: {
    variable: "POSTGRES",
    versions: "/usr/lib/postgresql",
    commands: ["postgres"],
    howToGet: "Install PostgreSQL's server (apt-get install postgresql, or from Homebrew)",
  },
  pgvector: {
    folder: ".programs/pgvector/bin",
    commands: ["postgres"],
    howToGet:
      "Install pgvector and postgresql from conda-forge in .programs/pgvector, as '.ci/run' does",
  },
  chromium: {
    variable: "CHROMIUM",
    commands: ["chromium", "chromium-browser", "google-chrome"],
    howToGet: "Install Chromium (apt-get install chromium)",
  },
  clients: {
    folder: "e2e/node_modules/.bin",
    commands: ["codex"],
    howToGet: "Run 'npm ci --prefix e2e' to install Codex and the agent SDKs",
  },
  "coding-agents": {
    folder: ".programs/coding-agents/bin",
    commands: ["claude"],
    howToGet: "Run '.ci/install-coding-agents' to install Claude Code, opencode, pi and Qwen Code",
  },
  vllm: {
    folder: ".programs/vllm/bin",
    commands: ["python"],
    howToGet: "Run '.ci/install-vllm' to install vLLM's packages",
  },
  sglang: {
    folder: ".programs/sglang/bin",
    commands: ["python"],
    howToGet: "Run '.ci/install-sglang' to install SGLang's packages",
  },
} satisfies Record<string, Program>;

export type ProgramName = keyof typeof PROGRAMS;

const EXECUTABLE_SUFFIX = process.platform === "win32" ? ".exe" : "";

export function findProgram(name: ProgramName): string | undefined {
  const program: Program = PROGRAMS[name];
  return listCandidates(program).find((path) => existsSync(path) && passesProbe(path, program));
}

function listCandidates({ variable, folder, versions, commands }: Program): string[] {
  const own = folder ? [join(PROJECT, folder)] : [];
  if (!variable) {
    return own.flatMap((searched) => commands.map((command) => join(searched, command)));
  }

  const chosen = process.env[variable];
  if (chosen) {
    return [resolve(chosen)];
  }

  const folders = [
    ...own,
    ...listVersions(versions),
    ...(process.env.PATH?.split(delimiter) ?? []),
  ];
  return folders.flatMap((searched) =>
    commands.map((command) => resolve(searched, command + EXECUTABLE_SUFFIX)),
  );
}

function listVersions(parent: string | undefined): string[] {
  if (!parent || !existsSync(parent)) {
    return [];
  }
  const newestFirst = readdirSync(parent).sort((one, other) => Number(other) - Number(one));
  return newestFirst.map((version) => join(parent, version, "bin"));
}

function passesProbe(path: string, { probe }: Program): boolean {
  return probe === undefined || spawnSync(path, probe, { stdio: "ignore" }).status === 0;
}

export function explainMissing(name: ProgramName): string {
  const { variable, howToGet }: Program = PROGRAMS[name];
  if (!variable) {
    return `Not installed: ${name}. ${howToGet}.`;
  }

  const chosen = process.env[variable];
  const problem = chosen
    ? `${variable} is ${chosen}, which is not a usable ${name}.`
    : `No usable ${name} was found.`;
  return `${problem} ${howToGet}, then put it on PATH or set ${variable} to its path.`;
}
