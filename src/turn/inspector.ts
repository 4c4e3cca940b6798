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

/** Reads one tenant's data for the console. Every result has a bounded size. */
export interface Inspector {
  listResponses(query: ListQuery): Promise<Listing<ResponseRow>>;
  /** With a filter, lists only the conversations that have a turn which matches it. */
  listConversations(query: ListQuery): Promise<Listing<ConversationRow>>;
  /** The models of the tenant's latest responses. */
  listModels(): Promise<string[]>;
  /** Finds where the id of a response, conversation, item, call or traced request occurs. */
  find(id: string): Promise<Match[]>;
  /** Returns a response together with the earlier responses that it continues. */
  showThread(responseId: string): Promise<Timeline>;
  showConversation(id: string, place: ConversationPlace): Promise<Timeline>;

  /** Does nothing if the trace's response has been deleted meanwhile. */
  saveTrace(head: TraceHead, text: string, callIds: string[]): Promise<void>;
  listTraces(query: ListQuery): Promise<Listing<TraceRow>>;
  getTrace(id: string): Promise<string>;
}
