#!/usr/bin/env node
import { readFileSync } from "node:fs";
import { Command, Option } from "commander";
import { PACKAGE_ROOT } from "../base/package-root.ts";
import { OPTIONS } from "../config/options.ts";
import type { Flags } from "../config/overrides.ts";
import { ALIASES, explainUnsupported } from "../config/sgl-router.ts";
import { suggest } from "../config/suggest.ts";
import { messageOf } from "../protocol/errors.ts";
import { FLAGS as CHECK_FLAGS, type CheckOptions } from "./check/options.ts";

const { version, description }: { version: string; description: string } = JSON.parse(
  readFileSync(new URL("package.json", PACKAGE_ROOT), "utf8"),
);

const program = new Command("callsign")
  .description(description)
  .version(version)
  .configureOutput({ outputError: (text, write) => write(explainUnknown(text)) });

const CONFIG = [
  "--config <file>",
  "a YAML file of settings (default: ./callsign.yaml, if it exists)",
] as const;

const serveCommand = program
  .command("serve")
  .alias("launch")
  .description("serve the Responses and Conversations APIs")
  .option(...CONFIG)
  .addHelpText(
    "after",
    "\nEach flag is also a variable: --api-key is CALLSIGN_API_KEY.\nsgl-router's flags, such as --worker-urls, are taken too.",
  )
  .action(async (_, command: Command) => {
    const { serve } = await import("./serve.ts");
    await serve(flagsOf(command));
  });

for (const { name, value, help } of OPTIONS) {
  serveCommand.option(value ? `--${name} ${value}` : `--${name}`, help);
}
for (const alias of ALIASES) serveCommand.addOption(new Option(alias).hideHelp());

const checkCommand: Command = program
  .command("check")
  .description("find the faults in a saved stream, or probe a live server for them")
  .argument("<file|url>", "a trace, - for standard input, or a server's URL")
  .addHelpText(
    "after",
    "\nExits with 0 without faults, 1 with faults, 2 if nothing could be checked.",
  )
  .configureOutput({ outputError: (text, write) => write(hideValue(text, checkCommand)) })
  // A usage error exits with 2, so that a script can tell it from the 1 that means faults.
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2))
  .action(async (target: string, options: CheckOptions) => {
    const { check } = await import("./check/check.ts");
    // Ignore EPIPE: a reader such as `head` may exit early, and the probes must still clean up.
    process.stdout.on("error", () => {});
    process.exitCode = await check(target, options, process);
  });

for (const [flag, help] of CHECK_FLAGS) checkCommand.option(flag, help);

const TRANSFERS = [
  ["export", "exportCommand", "write a whole database to a file of JSON Lines, or to - for stdout"],
  ["import", "importCommand", "read such a file, or - for stdin, into an empty database"],
] as const;

for (const [name, run, help] of TRANSFERS) {
  program
    .command(`${name} <file>`)
    .description(help)
    .option("--db <file|url>", "the database (default: that of 'serve')")
    .option(...CONFIG)
    .action(async (file: string, _, command: Command) => {
      const { loadDatabaseSetting } = await import("../config/load-config.ts");
      const transfer = await import("./transfer.ts");
      await transfer[run](loadDatabaseSetting(flagsOf(command), process.env), file);
    });
}

await program.parseAsync().catch((error: unknown) => {
  process.stderr.write(`callsign: ${messageOf(error)}\n`);
  process.exitCode = 1;
});

function flagsOf(command: Command): Flags {
  return new Map(
    command.options.map((each) => [each.name(), command.getOptionValue(each.attributeName())]),
  );
}

function explainUnknown(message: string): string {
  const unsupported = explainUnsupported(/unknown option '(--[\w-]+)/.exec(message)?.[1] ?? "");
  return unsupported ? `error: ${unsupported}\n` : hideValue(message, serveCommand);
}

/** Removes the value from Commander's error about an unknown `--flag=value`, as it may be a key. */
function hideValue(message: string, command: Command): string {
  const flags = command.options.flatMap(({ long }) => long ?? []);
  return message.replace(
    /'(--[\w-]+)=.*/s,
    (_, flag: string) => `'${flag}=…'${suggest(flag, flags)}.\n`,
  );
}
