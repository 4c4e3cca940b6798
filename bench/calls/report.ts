import { printTable } from "../support/figures.ts";
import { isFaithful, isVerbatim } from "./fidelity.ts";
import type { Reply } from "./replies.ts";
import type { Trial } from "./run-prompts.ts";
import { isRight, type Outcome, outcomeOf } from "./score.ts";

/** The trials of one engine, such as llama-server with its parser on. */
export interface Setup {
  name: string;
  trials: Trial[];
}

const NOT_JUDGED = "not judged";

const needsCall = ({ prompt }: Trial) => prompt.expected.length > 0;
const wasAskedAgain = ({ attempts }: Trial) => attempts.length > 1;
const wasRecovered = ({ attempts }: Trial) => attempts.every(({ calls }) => calls.length === 0);
const wasRewritten = ({ routed, attempts }: Trial) =>
  routed.calls.some((call) => !isVerbatim(call, attempts));

/** Whether Callsign released a call that does not say what the model wrote. */
export function isUnfaithful({ prompt, routed, attempts }: Trial): boolean {
  const names = prompt.tools.map(({ name }) => name);
  return attempts !== undefined && routed.calls.some((call) => !isFaithful(call, attempts, names));
}

export function printReport(setups: Setup[]): void {
  printOutcomes(setups);
  printInterventions(setups);

  for (const { name, trials } of setups) {
    const repairs = trials.flatMap((trial) => Object.entries(trial.repairs));
    const failures = trials.flatMap(({ routed }) => (routed.failure ? [[routed.failure, 1]] : []));
    console.log(`\n${name}, repairs: ${listTotals(repairs)}`);
    console.log(`${name}, Callsign's failures: ${listTotals(failures)}`);

    for (const { prompt, routed } of trials.filter(isUnfaithful)) {
      console.log(`${name}, unfaithful in ${prompt.id}: ${JSON.stringify(routed.calls)}`);
    }
  }
}

function printOutcomes(setups: Setup[]): void {
  const columns = setups.flatMap(({ name, trials }) => [
    { name: `${name}, straight`, trials, replyOf: (trial: Trial) => trial.straight },
    { name: `${name}, Callsign`, trials, replyOf: (trial: Trial) => trial.routed },
  ]);
  const shares = (
    among: (trial: Trial) => boolean,
    test: (trial: Trial, reply: Reply) => boolean,
  ) =>
    columns.map(({ trials, replyOf }) => {
      const all = trials.filter(among);
      const { length } = all.filter((trial) => test(trial, replyOf(trial)));
      return `${percent(length, all.length)} (${length})`;
    });
  const ends = (outcome: Outcome) => (trial: Trial, reply: Reply) =>
    outcomeOf(trial.prompt, reply) === outcome;

  const needsNone = (trial: Trial) => !needsCall(trial);
  const [relevant, irrelevant] = [needsCall, needsNone].map((is) => setups[0].trials.filter(is));
  printTable(
    [`Of ${relevant.length} prompts`, ...columns.map(({ name }) => name)],
    [
      ["Calls that can run", ...shares(needsCall, ends("can_run"))],
      ["Right calls", ...shares(needsCall, ({ prompt }, reply) => isRight(prompt, reply))],
      ["Calls that cannot run", ...shares(needsCall, ends("cannot_run"))],
      ["Text, and no call", ...shares(needsCall, ends("no_call"))],
      ["Reported as failed or cut", ...shares(needsCall, ends("failed"))],
      [
        `A call that can run, for ${irrelevant.length} other prompts that need none`,
        ...shares(needsNone, ends("can_run")),
      ],
    ],
  );
}

function printInterventions(setups: Setup[]): void {
  const row = (label: string, cell: (trials: Trial[]) => string) => [
    label,
    ...setups.map(({ trials }) => cell(trials)),
  ];
  const judged = (label: string, cell: (trials: Trial[]) => string) =>
    row(label, (trials) => (trials[0].attempts ? cell(trials) : NOT_JUDGED));
  const count = (test: (trial: Trial) => boolean) => (trials: Trial[]) =>
    `${trials.filter(test).length}`;

  const rightAndWrong = (test: (trial: Trial) => boolean) => (trials: Trial[]) => {
    const released = trials.filter((trial) => trial.routed.calls.length > 0 && test(trial));
    const runnable = released.filter(
      ({ prompt, routed }) => outcomeOf(prompt, routed) === "can_run",
    );
    const right = runnable.filter(({ prompt, routed }) => isRight(prompt, routed)).length;
    return `${right} right, ${runnable.length - right} wrong, ${released.length - runnable.length} cannot run`;
  };
  const isLost = ({ prompt, straight, routed }: Trial) =>
    isRight(prompt, straight) && !isRight(prompt, routed);

  printTable(
    [
      `Through Callsign, of all ${setups[0].trials.length} prompts`,
      ...setups.map(({ name }) => name),
    ],
    [
      judged("Wrong calls that mending caused", count(isUnfaithful)),
      judged(
        "Recovered as written",
        rightAndWrong(
          (trial) => !wasAskedAgain(trial) && !wasRewritten(trial) && wasRecovered(trial),
        ),
      ),
      judged(
        "Mended",
        rightAndWrong((trial) => !wasAskedAgain(trial) && wasRewritten(trial)),
      ),
      judged("Released after asking again", rightAndWrong(wasAskedAgain)),
      row(
        "Right straight, but not through Callsign",
        count((trial) => needsCall(trial) && isLost(trial)),
      ),
      row(
        "Needs no call, and got one only through Callsign",
        count(
          (trial) =>
            !needsCall(trial) && trial.straight.calls.length === 0 && trial.routed.calls.length > 0,
        ),
      ),
      row("Extra input tokens", (trials) => extraTokens(trials, "inputTokens")),
      row("Extra output tokens", (trials) => extraTokens(trials, "outputTokens")),
      row(
        "First reply shared with the straight request",
        count(({ isPaired }) => isPaired),
      ),
    ],
  );
}

/** The engine's own counts are preferred, because a turn that fails may report no usage. */
function extraTokens(trials: Trial[], field: "inputTokens" | "outputTokens"): string {
  const sum = (replies: Reply[]) => replies.reduce((total, reply) => total + reply[field], 0);
  const straight = sum(trials.map((trial) => trial.straight));
  const extra = sum(trials.flatMap(({ attempts, routed }) => attempts ?? routed)) - straight;
  return straight > 0
    ? `${percent(extra, straight)} (${extra.toLocaleString("en-US")})`
    : "not counted";
}

function listTotals(counts: [string, number][]): string {
  const totals = new Map<string, number>();
  for (const [name, count] of counts) totals.set(name, (totals.get(name) ?? 0) + count);
  const sorted = [...totals].sort(([, one], [, other]) => other - one);
  return sorted.map(([name, total]) => `${name} ${total}`).join(", ") || "none";
}

const percent = (part: number, whole: number) => `${Number(((100 * part) / whole).toFixed(1))}%`;
