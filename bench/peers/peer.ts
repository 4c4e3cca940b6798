import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { PROJECT } from "../../test/support/project.ts";

/** What a gateway is put in front of, and where it keeps its state. */
export interface SetUp {
  /** The engine's origin. */
  engine: string;
  protocol: "chat" | "responses" | "grpc";
  /** `:memory:`, or a PostgreSQL URL. Without it a gateway uses its default. */
  db?: string;
  /** The engine's models, for a gateway that must be told them. */
  models?: string[];
  /** For a gateway that has a setting of its own for that engine. */
  isLlamaCpp?: boolean;
}

/** Keeps the libraries that several peers share from calling any other host. */
export const OFFLINE = { HF_HUB_OFFLINE: "1", DO_NOT_TRACK: "1", OTEL_SDK_DISABLED: "true" };

/** Installs a peer's pinned version in `.programs/`, unless it is there. */
export function install(name: string, program = name) {
  execFileSync(join(PROJECT, "bench/peers/install"), [name], { stdio: ["ignore", 2, 2] });

  const folder = join(PROJECT, ".programs", name);
  const pins = [".requirements", ".packages"].map((file) => join(folder, file)).find(existsSync);
  const [, version] = new RegExp(`^${name}=+(\\S+)`, "m").exec(readFileSync(pins, "utf8"));
  return { command: join(folder, "bin", program), version };
}
