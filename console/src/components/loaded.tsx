import type { ComponentChildren } from "preact";
import type { RequestError } from "../api.ts";
import type { Load } from "../use-load.ts";

interface LoadedProps<Data> {
  load: Load<Data>;
  /** A hint to append to the message of a 404. */
  whenMissing?: string;
  children(data: Data): ComponentChildren;
}

export function Loaded<Data>({ load, whenMissing, children }: LoadedProps<Data>) {
  const { data, error, reload } = load;
  if (data !== undefined) return <>{children(data)}</>;
  if (!error) {
    return (
      <p class="loading" role="status">
        Loading…
      </p>
    );
  }

  return (
    <div class="empty" role="alert">
      <h2>{titleOf(error)}</h2>
      <p>
        {error.message} {error.status === 404 && whenMissing}
      </p>
      {error.status === 401 && (
        <button type="button" onClick={() => location.reload()}>
          Sign in again
        </button>
      )}
      {(error.status === 0 || error.status >= 429) && (
        <button type="button" onClick={reload}>
          Try again
        </button>
      )}
    </div>
  );
}

function titleOf({ status }: RequestError): string {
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
