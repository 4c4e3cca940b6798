import type { Fleet, WorkerRow } from "../../../src/protocol/console.ts";
import { Status } from "../components/labels.tsx";
import { Loaded } from "../components/loaded.tsx";
import { Page } from "../components/page.tsx";
import { Plot } from "../components/plot.tsx";
import { count, duration, plural } from "../format.ts";
import { useLoad } from "../use-load.ts";

const REFRESH_MS = 3000;

export function Workers() {
  const load = useLoad<Fleet>("api/workers", { refreshMs: () => REFRESH_MS });

  return (
    <Page title="Workers" controls={<span class="quiet">As this replica sees them</span>}>
      <Loaded load={load}>
        {({ workers, interval_seconds }) =>
          workers.map((worker) => (
            <WorkerCard
              key={worker.upstream + worker.id}
              worker={worker}
              seconds={interval_seconds}
            />
          ))
        }
      </Loaded>
    </Page>
  );
}

function WorkerCard({ worker, seconds }: { worker: WorkerRow; seconds: number }) {
  const { id, upstream, url, state, last_error, load, samples } = worker;
  const minutes = (samples.length * seconds) / 60;

  return (
    <section class="card worker" aria-label={url}>
      <div class="facts">
        <Status status={state} />
        <h2>{upstream}</h2>
        <code>{url}</code>
        <code class="quiet" title="Its id in turns and traces">
          {id}
        </code>
        <span class="last">{plural(load, "request")} running</span>
      </div>
      {last_error && <p class="notice bad">{last_error}</p>}
      <div class="plots">
        <Plot
          name="Requests a minute"
          values={samples.map(({ requests }) => (requests * 60) / seconds)}
          format={count}
          minutes={minutes}
        />
        <Plot
          name="Time to first token"
          values={samples.map(({ first_output_ms }) => first_output_ms)}
          format={duration}
          minutes={minutes}
        />
        <Plot
          name="Repairs a minute"
          values={samples.map(({ repairs }) => (repairs * 60) / seconds)}
          format={count}
          minutes={minutes}
          tone="warn"
        />
      </div>
    </section>
  );
}
