export interface StreamTimings {
  /** How long a stream waits for the upstream's status, which could still be an HTTP error. */
  statusWaitMs: number;
  /** How long a stream may be silent. Codex counts only events, not SSE comments. */
  keepaliveMs: number;
  /** How long a client may leave a stream unread before it counts as gone. */
  stallMs: number;
}

export const DEFAULT_TIMINGS: StreamTimings = {
  statusWaitMs: 10_000,
  keepaliveMs: 15_000,
  stallMs: 300_000,
};

interface HeartbeatTarget {
  begin(): void;
  keepAlive(): void;
}

/**
 * Sends events while an upstream is silent: first those that begin the response, then keepalives.
 */
export class Heartbeat {
  readonly #timings: StreamTimings;
  readonly #target: HeartbeatTarget;
  #timer: NodeJS.Timeout;
  #isStreaming = false;

  constructor(timings: StreamTimings, target: HeartbeatTarget) {
    this.#timings = timings;
    this.#target = target;
    this.#timer = setTimeout(() => target.begin(), timings.statusWaitMs);
  }

  /** Restarts the timer, because an event has just been sent. */
  eventSent(): void {
    if (this.#isStreaming) {
      this.#timer.refresh();
      return;
    }
    this.#isStreaming = true;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#target.keepAlive(), this.#timings.keepaliveMs);
  }

  stop(): void {
    clearTimeout(this.#timer);
  }
}
