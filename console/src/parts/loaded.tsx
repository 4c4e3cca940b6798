import type { ComponentChildren } from "preact";
import type { Refusal } from "../api.ts";
import type { Load } from "../use-load.ts";

interface Props<Data> {
  load: Load<Data>;
  /** What to add when the server knows no such thing. */
  whenMissing?: string;
  children(data: Data): ComponentChildren;
}

export function Loaded<Data>({ load, whenMissing, children }: Props<Data>) {
  const { data, refusal, again } = load;
  if (data !== undefined) return <>{children(data)}</>;
  if (!refusal) {
    return (
      <p class="loading" role="status">
        Loading…
      </p>
    );
  }

  return (
    <div class="empty" role="alert">
      <h2>{titleOf(refusal)}</h2>
      <p>
        {refusal.message} {refusal.status === 404 && whenMissing}
      </p>
      {refusal.status === 401 && (
        <button type="button" onClick={() => location.reload()}>
          Sign in again
        </button>
      )}
      {(refusal.status === 0 || refusal.status >= 429) && (
        <button type="button" onClick={again}>
          Try again
        </button>
      )}
    </div>
  );
}

function titleOf({ status }: Refusal): string {
  if (status === 403) return "This needs more rights";
  return status === 404 ? "Not found" : "This could not be loaded";
}

export function Empty({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <div class="empty">
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}
