import { ApiError } from "../../protocol/errors.ts";
import { parseJsonObject } from "../../protocol/json.ts";
import type { McpListedTool } from "../../protocol/mcp.ts";
import { addReported, type ReportedFields } from "../../protocol/reported-fields.ts";
import type { CreateRequest } from "../../protocol/request.ts";
import { addUsage, type Usage } from "../../protocol/response.ts";
import type { CallWriter, Ending } from "../backend.ts";
import type { ResponseBuilder, Source } from "../builder/response-builder.ts";
import type { Entry } from "../entry.ts";
import { pairCalls, type Step } from "../pair-calls.ts";
import type { TurnSetting } from "../plan-turn.ts";
import type { Listener, Question } from "../question.ts";
import { awaitsClient, SUPPRESSED } from "../tools/tool-policy.ts";
import { APPROVAL_PREFIX, type ApprovedCall, claim } from "./approvals.ts";
import {
  gathering,
  type Job,
  listTools,
  type Open,
  openApprovalRequest,
  openMcpCall,
  openSearch,
} from "./hosted-calls.ts";
import { lowerHosted } from "./hosted-history.ts";
import type { HostedNames } from "./hosted-names.ts";
import { lowerChoice, type Offered, offerHosted } from "./hosted-offer.ts";
import { type HostedTools, needsApproval, subjectOf } from "./hosted-tools.ts";

/** The turn that the rounds are part of. */
interface Turn {
  request: CreateRequest;
  setting: TurnSetting;
  builder: ResponseBuilder;
  listener: Listener;
  questionOf(request: CreateRequest, steps: Step[]): Question;
}

export interface Hosting {
  tools: HostedTools;
  lists: Map<string, McpListedTool[]>;
  names: HostedNames;
  approved: ApprovedCall[];
  /** The history's steps, with the results of these approved calls in their places. */
  stepsWith(calls: Entry[]): Step[];
}

/** What one reply of the model has asked for. */
interface Round {
  jobs: Job[];
  opened: number;
  /** It made a call past the limit, which was dropped. */
  wasRefused: boolean;
  /** The client has a call to run, or one to approve. */
  needsClient: boolean;
}

const newRound = (): Round => ({ jobs: [], opened: 0, wasRefused: false, needsClient: false });

/** Asks the model again and again, and runs its calls to hosted tools in between. */
export class Rounds {
  readonly #turn: Turn;
  readonly #hosting: Hosting;
  readonly #open: Open;
  readonly #maxCalls: number;
  #offered = new Map<string, Offered>();
  #round = newRound();
  #calls = 0;
  #hasActed = false;

  constructor(turn: Turn, hosting: Hosting) {
    this.#turn = turn;
    this.#hosting = hosting;
    this.#open = (item) => turn.builder.openOther(item);
    const { maxCalls } = turn.setting.toolHost;
    this.#maxCalls = Math.min(turn.request.max_tool_calls ?? maxCalls, maxCalls);
  }

  /** Whether an MCP call has begun. A bound `web_search` is none: it only reads, and may be repeated. */
  get hasActed(): boolean {
    return this.#hasActed;
  }

  async run(steps: Step[]): Promise<Ending> {
    const { tools, approved, stepsWith } = this.#hosting;
    const { servers, searcher } = tools;
    try {
      await this.#prepare(steps);
      const prepared = this.#turn.builder.entries();
      const history = approved.length > 0 ? stepsWith(prepared) : steps;
      return await this.#askUntilAnswered(() => [...history, ...this.#stepsFrom(prepared.length)]);
    } finally {
      for (const { server } of servers.values()) void server.close();
      void searcher?.close();
    }
  }

  /** Lists the tools of each server that the history has no list of, and runs what was approved. */
  async #prepare(steps: Step[]): Promise<void> {
    const { tools, lists, names, approved } = this.#hosting;
    const { listener, setting, questionOf } = this.#turn;

    const unlisted = [...tools.servers].filter(([label]) => !lists.has(label));
    const listings = unlisted.map(async ([label, named]) => {
      lists.set(label, await listTools(this.#open, named, listener.signal));
    });
    await Promise.all(listings);
    this.#offered = offerHosted(tools, lists, names);
    // Whatever would refuse the question must do so before an approval is spent.
    if (approved.length > 0) questionOf(this.#offer(true), steps);

    for (const call of approved) {
      const { id: approval_request_id, server_label, name } = call.request;
      const { id, run } = await claim(call, setting);
      const fields = { id, server_label, name, approval_request_id };
      const writer = openMcpCall(this.#open, fields, (_, signal) => run(signal), this.#queueAction);
      Object.assign(writer.native, call.native, { replyEnd: undefined });
      writer.write(call.request.arguments);
      writer.close();
    }
    await this.#runJobs();
  }

  async #askUntilAnswered(context: () => Step[]): Promise<Ending> {
    const { request, listener, questionOf } = this.#turn;
    let usage: Usage | undefined;
    let reported: ReportedFields | undefined;

    for (;;) {
      const room =
        request.max_output_tokens && request.max_output_tokens - (usage?.output_tokens ?? 0);
      if (room !== undefined && room < 1) return { reason: "max_output_tokens", usage, reported };

      const mayCall = this.#calls < this.#maxCalls;
      const question = questionOf({ ...this.#offer(mayCall), max_output_tokens: room }, context());
      const ending = await question.ask({
        ...listener,
        startOver: (source) => this.#intercept(source),
      });
      usage = addUsage(usage, ending.usage);
      reported = addReported(reported, ending.reported);
      if (ending.reason !== "stop") return { ...ending, usage, reported };

      const { jobs, wasRefused, needsClient } = this.#round;
      await this.#runJobs();
      if (needsClient || (jobs.length === 0 && !wasRefused)) return { ...ending, usage, reported };
      if (!mayCall) throw wouldNotStop(this.#maxCalls);
    }
  }

  /** Past the limit, the model is offered none of the hosted tools, so that it answers. */
  #offer(mayCall: boolean): CreateRequest {
    const { bare } = this.#hosting.tools;
    const offered = mayCall ? this.#offered : new Map<string, Offered>();
    const declared = [...offered.values()].map((each) => each.declared);
    const tool_choice = lowerChoice(this.#turn.request.tool_choice, offered, this.#calls > 0);
    return { ...bare, tools: [...(bare.tools ?? []), ...declared], tool_choice };
  }

  #intercept(source: Source): ReturnType<Listener["startOver"]> {
    const reply = this.#turn.listener.startOver(source);
    const round = newRound();
    this.#round = round;

    return {
      ...reply,
      openCall: (start) => {
        const offered = start.namespace ? undefined : this.#offered.get(start.name);
        round.needsClient ||= !offered;
        if (!offered) return reply.openCall(start);

        round.wasRefused ||= this.#calls + round.opened >= this.#maxCalls;
        if (round.wasRefused) return SUPPRESSED;
        round.opened++;
        return this.#openHosted(offered, reply.openOther, source.origin);
      },
      openOther: (item) => {
        round.needsClient ||= awaitsClient(item, this.#turn.request.tools ?? []);
        return reply.openOther(item);
      },
    };
  }

  #openHosted({ source }: Offered, open: Open, origin: string): CallWriter {
    const { searcher } = this.#hosting.tools;
    if (!source) {
      return gathering(
        origin,
        (text, native) => searcher && this.#queue(openSearch(open, searcher, text, native)),
      );
    }

    const { named, listed } = source;
    const fields = { server_label: named.tool.server_label, name: listed.name };
    if (!needsApproval(listed, named.tool)) {
      const run = (text: string, signal: AbortSignal) =>
        named.server.call(listed.name, parseJsonObject(text) ?? {}, signal);
      return openMcpCall(open, fields, run, this.#queueAction);
    }

    this.#round.needsClient = true;
    return gathering(origin, (text, native) => {
      const call = { ...fields, arguments: text };
      const id = this.#turn.setting.seal.voucher(APPROVAL_PREFIX, subjectOf(named, call));
      openApprovalRequest(open, { id, ...call }, native);
    });
  }

  readonly #queue = (job: Job): void => {
    this.#round.jobs.push(job);
  };

  readonly #queueAction = (job: Job): void => {
    this.#queue((signal) => {
      this.#hasActed = true;
      return job(signal);
    });
  };

  /** What has been run cannot be taken back, so no later attempt may drop its items. */
  async #runJobs(): Promise<void> {
    const { builder, listener } = this.#turn;
    const { jobs } = this.#round;
    listener.signal.throwIfAborted();
    builder.keepOutput();
    this.#markReplyEnd();
    this.#calls += jobs.length;

    // All must have ended before a failure ends the response, or one would write after its end.
    const runs = jobs.map((job) => job(listener.signal));
    await Promise.allSettled(runs);
    await Promise.all(runs);
    listener.signal.throwIfAborted();
  }

  /** Nothing in the items themselves says where one reply of the model ends and the next begins. */
  #markReplyEnd(): void {
    const entries = this.#turn.builder.entries();
    for (const { native } of entries) {
      if (native?.isHosted) native.replyEnd ??= entries.at(-1)?.item.id;
    }
  }

  /** The rounds so far, just as a later turn will find them. */
  #stepsFrom(start: number): Step[] {
    const { builder, setting } = this.#turn;
    const input = builder.entries().slice(start);
    const { context } = lowerHosted({ stored: [], input }, new Set(), this.#hosting.names, setting);
    return pairCalls(context, "reject", setting.repaired);
  }
}

function wouldNotStop(limit: number): ApiError {
  const message = `The model went on calling tools after the ${limit} calls that it may make. Try again.`;
  return new ApiError("toolChoiceViolated", message, { param: "max_tool_calls" });
}
