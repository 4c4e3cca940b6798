import { InvalidArgumentError, Option } from "commander";

/** A flag that takes some of these names, with commas between them, in any case. */
export function listOption(flags: string, description: string, names: string[]): Option {
  function find(given: string): string {
    const name = names.find((each) => each.toLowerCase() === given.toLowerCase());
    if (!name) throw new InvalidArgumentError(`Choose from ${names.join(", ")}.`);
    return name;
  }
  return new Option(flags, `${description}: ${names.join(", ")}`).argParser((list) =>
    list.split(",").map(find),
  );
}

/** For profiling, as with `--node-flags="--cpu-prof --cpu-prof-dir=/tmp/profiles"`. */
export const nodeFlagsOption = () =>
  new Option("--node-flags <flags>", "flags for the Node that runs Callsign")
    .argParser((flags) => flags.split(" "))
    .default([], "none");

export function positiveNumber(text: string): number {
  if (Number(text) > 0) return Number(text);
  throw new InvalidArgumentError("Give a number above 0.");
}
