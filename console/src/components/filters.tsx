import type { ResponseStatus } from "../../../src/protocol/response.ts";
import { linkTo, type Query } from "../route.ts";
import { useLoad } from "../use-load.ts";

const STATUSES: ResponseStatus[] = [
  "completed",
  "incomplete",
  "failed",
  "cancelled",
  "in_progress",
  "queued",
];

export function Filters({ view, query: { status, model } }: { view: string; query: Query }) {
  const models = useLoad<string[]>("api/models").data ?? [];
  const choose = (change: Query) => {
    location.hash = linkTo(view, "", { status, model, ...change });
  };

  return (
    <div class="controls">
      <Choice
        name="Status"
        value={status}
        options={STATUSES}
        onChange={(status) => choose({ status })}
      />
      <Choice name="Model" value={model} options={models} onChange={(model) => choose({ model })} />
    </div>
  );
}

interface ChoiceProps {
  name: string;
  value: string | undefined;
  options: string[];
  onChange(value: string): void;
}

function Choice({ name, value = "", options, onChange }: ChoiceProps) {
  return (
    <label>
      {name}
      <select
        aria-label={name}
        value={value}
        onChange={(event) => onChange(event.currentTarget.value)}
      >
        {[...new Set(["", ...options, value])].map((option) => (
          <option key={option} value={option}>
            {option || "any"}
          </option>
        ))}
      </select>
    </label>
  );
}
