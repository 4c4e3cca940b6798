import { Counter, Gauge, Histogram, type Registry } from "prom-client";
import type { FileStore } from "../../turn/file-store.ts";
import type { Observer } from "../../turn/observer.ts";

/** Counts uploads, the indexing of files, and searches. */
export function fileMetrics(registry: Registry, files: Pick<FileStore, "countQueued">): Observer {
  const registers = [registry];
  const uploaded = new Counter({
    name: "callsign_uploaded_bytes_total",
    help: "The bytes of the files that were uploaded",
    registers,
  });
  const indexed = new Counter({
    name: "callsign_indexed_files_total",
    help: "Files in vector stores whose indexing has ended",
    labelNames: ["outcome"],
    registers,
  });
  const searches = new Histogram({
    name: "callsign_file_search_seconds",
    help: "How long searches of vector stores took",
    labelNames: ["ranking"],
    buckets: [0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10],
    registers,
  });
  const failures = new Counter({
    name: "callsign_embedding_failures_total",
    help: "Searches and files that went without vectors because embedding failed",
    registers,
  });
  let isCounting = false;
  new Gauge({
    name: "callsign_queued_files",
    help: "Files that wait to be indexed or are being indexed, on all replicas, at the last scrape",
    registers,
    // A scrape must not wait for a database that is down, so it gets the count that the last one began.
    collect() {
      if (isCounting) return;
      isCounting = true;
      void files
        .countQueued()
        .then(
          (count) => this.set(count),
          () => {},
        )
        .finally(() => {
          isCounting = false;
        });
    },
  });

  return {
    observe(event) {
      switch (event.type) {
        case "file_uploaded":
          return uploaded.inc(event.bytes);
        case "file_indexed":
          return indexed.inc({ outcome: event.outcome });
        case "files_searched":
          return searches.observe(
            { ranking: event.usedVectors ? "vectors" : "keywords" },
            event.seconds,
          );
        case "embedding_failed":
          return failures.inc();
      }
    },
  };
}
