import type {
  ConversationPlace,
  ConversationRow,
  Listing,
  ListQuery,
  Match,
  ResponseRow,
  Timeline,
  TraceHead,
  TraceRow,
} from "../protocol/console.ts";

/** A tenant's data as people look through it. Every answer is of a bounded size. */
export interface Inspector {
  listResponses(query: ListQuery): Promise<Listing<ResponseRow>>;
  /** A filter keeps those that have a turn to match it. */
  listConversations(query: ListQuery): Promise<Listing<ConversationRow>>;
  /** Those of its latest responses. */
  listModels(): Promise<string[]>;
  /** Where the id of a response, conversation, item, call or traced request occurs. */
  find(id: string): Promise<Match[]>;
  /** A response, after those that it continues. */
  showThread(responseId: string): Promise<Timeline>;
  showConversation(id: string, place: ConversationPlace): Promise<Timeline>;

  /** Does nothing if the trace's response has been deleted meanwhile. */
  saveTrace(head: TraceHead, text: string, callIds: string[]): Promise<void>;
  listTraces(query: ListQuery): Promise<Listing<TraceRow>>;
  getTrace(id: string): Promise<string>;
}
