import { REPAIRS } from "../../../src/turn/repairs.ts";
import { plural } from "../format.ts";

const TONES = new Map([
  ...["completed", "up"].map((status) => [status, "good"] as const),
  ...["failed", "down"].map((status) => [status, "bad"] as const),
  ...["incomplete", "failing"].map((status) => [status, "warn"] as const),
]);

const EXPLANATIONS = new Map(Object.entries(REPAIRS));

export function Status({ status }: { status: string }) {
  return <span class={`badge ${TONES.get(status) ?? ""}`}>{status.replace("_", " ")}</span>;
}

export function RepairCount({ repairs = [] }: { repairs?: string[] }) {
  if (repairs.length === 0) return null;
  return (
    <span class="badge warn" title={repairs.join(", ")}>
      {plural(repairs.length, "repair")}
    </span>
  );
}

export function Repairs({ repairs = [] }: { repairs?: string[] }) {
  if (repairs.length === 0) return null;
  return (
    <ul class="notice warn" aria-label="Repairs">
      {repairs.map((kind) => (
        <li key={kind}>
          <strong>Repaired:</strong> <WithCode text={EXPLANATIONS.get(kind) ?? "Something"} />.{" "}
          <code class="quiet">{kind}</code>
        </li>
      ))}
    </ul>
  );
}

/** Renders the backticks in one of Callsign's own sentences as code. */
function WithCode({ text }: { text: string }) {
  return (
    <>{text.split("`").map((piece, at) => (at % 2 ? <code key={at}>{piece}</code> : piece))}</>
  );
}

export function Time({ seconds }: { seconds: number }) {
  const date = new Date(seconds * 1000);
  const isToday = date.toDateString() === new Date().toDateString();
  return (
    <time dateTime={date.toISOString()} title={date.toString()}>
      {date.toLocaleString([], { dateStyle: isToday ? undefined : "medium", timeStyle: "medium" })}
    </time>
  );
}
