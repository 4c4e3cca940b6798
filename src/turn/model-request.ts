import type { CreateRequest } from "../protocol/request.ts";
import type { ModelCall, ReplyEnd, ReplyWriter, Tap, TextStart, TextWriter } from "./backend.ts";
import type { OutputSource } from "./builder/response-builder.ts";
import { BufferedText, dropItem } from "./detached-writers.ts";
import type { Attempt, Route } from "./failover.ts";
import type { Step } from "./history/steps.ts";
import type { TurnObserver } from "./observer.ts";
import type { HostedRound } from "./pipeline/hosted-calls.ts";
import { runPipeline } from "./pipeline/pipeline.ts";
import type { Plan } from "./plan.ts";
import { planTurn } from "./plan.ts";
import type { StopPort, TurnContext } from "./ports.ts";
import { Retries } from "./retries.ts";

/** Takes a model's output at the end of the pipeline, one attempt after another. */
export interface ReplySink {
  stop: StopPort;
  /** False once the client has seen output, which a further attempt could not take back. */
  canRetry(): boolean;
  /** Drops the output of the attempt before, and returns the writer for the next. */
  startAttempt(source: OutputSource): ReplyWriter;
}

/** A request with its history, to be sent to whichever worker can answer it. */
export class ModelRequest {
  readonly request: CreateRequest;
  readonly steps: Step[];
  readonly #turn: TurnContext;
  readonly #onPlan: ((plan: Plan) => void) | undefined;
  #plan: Plan;

  /** Throws if the request cannot be sent to the preferred upstream. */
  constructor(
    request: CreateRequest,
    steps: Step[],
    turn: TurnContext,
    onPlan?: (plan: Plan) => void,
  ) {
    this.request = request;
    this.steps = steps;
    this.#turn = turn;
    this.#onPlan = onPlan;
    this.#plan = this.#planFor(turn.failover.route);
  }

  generate(sink: ReplySink, round?: HostedRound): Promise<ReplyEnd> {
    return this.#turn.failover.run({
      prompt: this.#prompt,
      canRetry: sink.canRetry,
      attempt: (attempt) => this.#generateOn(attempt, sink, round),
    });
  }

  /** Generates a reply that no client is shown, and returns the text of its messages. */
  async generateText(signal: AbortSignal): Promise<ReplyEnd & { text: string }> {
    let messages: TextWriter[] = [];

    function openText(start: TextStart): TextWriter {
      const writer = new BufferedText(start);
      if (start.type === "message") messages.push(writer);
      return writer;
    }

    const ending = await this.generate({
      stop: { signal },
      canRetry: () => true,
      startAttempt: () => {
        messages = [];
        return {
          accepted() {},
          backlog: () => undefined,
          repaired: this.#turn.repaired,
          openText,
          openCall: dropItem,
          openOther: dropItem,
        };
      },
    });
    const text = messages.map((message) => message.textOf("output_text")).join("\n\n");
    return { ...ending, text: text.trim() };
  }

  /** The prompt's length in tokens, if the worker or its tokenizer can tell. */
  countTokens(signal: AbortSignal): Promise<number | undefined> {
    return this.#turn.failover.run({
      prompt: this.#prompt,
      onlyCounts: true,
      canRetry: () => true,
      attempt: async (attempt) => attempt.backend.countTokens?.(this.#callFor(attempt, signal)),
    });
  }

  get #prompt() {
    return { request: this.request, steps: this.steps, tools: this.request.tools ?? [] };
  }

  #planFor(route: Route): Plan {
    const plan = planTurn(this.request, this.steps, route, this.#turn);
    this.#onPlan?.(plan);
    return plan;
  }

  /** A fallback upstream may have other capabilities, so it gets a plan of its own. */
  #callFor({ route, headers }: Attempt, signal: AbortSignal, tap?: Tap): ModelCall {
    if (route !== this.#plan.route) this.#plan = this.#planFor(route);
    const { request, policy, steps, offer } = this.#plan;
    const { tools, toolChoice } = offer;
    return { model: route.model, request, steps, tools, toolChoice, policy, signal, headers, tap };
  }

  /** Calls one worker, and calls it again after a failure that a changed call may get past. */
  async #generateOn(attempt: Attempt, sink: ReplySink, round: HostedRound | undefined) {
    const { route, worker, backend, outputStarted } = attempt;
    const { repaired, observer } = this.#turn;
    const { signal, isSteered } = sink.stop;
    let call = this.#callFor(
      attempt,
      attempt.abortIfWorkerDies(signal),
      observer?.wantsContent ? tapOf(observer) : undefined,
    );

    observer?.observe({ type: "attempt_started", upstream: route.name, worker });
    const { toolbox } = this.#plan;
    const retries = new Retries(this.#plan, repaired);
    const source = {
      origin: route.origin,
      worker: worker.id,
      carriesCallIds: route.capabilities.readsCallIds,
    };

    for (;;) {
      try {
        const destination = sink.startAttempt(source);
        const ending = await runPipeline(
          backend,
          { call, toolbox, round, isSteered, outputStarted },
          destination,
        );
        observer?.observe({ type: "attempt_ended" });
        return ending;
      } catch (error) {
        const next = sink.canRetry() ? retries.after(error, call) : undefined;
        if (!next) {
          observer?.observe({ type: "attempt_ended", error });
          throw error;
        }
        call = next;
      }
    }
  }
}

function tapOf({ observe }: TurnObserver): Tap {
  return {
    sent: (request) => observe({ type: "upstream_request", ...request }),
    answered: (status) => observe({ type: "upstream_status", status }),
    received: (chunk) => observe({ type: "upstream_data", chunk }),
  };
}
