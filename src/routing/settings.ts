import * as z from "zod";
import { seconds } from "../base/duration.ts";

export const POLICY_NAMES = [
  "cache_aware",
  "round_robin",
  "random",
  "least_load",
  "power_of_two",
  "consistent_hashing",
] as const;

export type PolicyName = (typeof POLICY_NAMES)[number];

/** The `failover` section of the configuration, with its defaults. */
export const failoverSchema = z.strictObject({
  retries: z.int().min(0).max(100).default(2),
  // The default is shorter than a stream holds back its status, so a 429 can still be sent as one.
  max_wait: seconds.default(5),
  breaker_failures: z.int().positive().default(5),
  breaker_cooldown: seconds.default(5),
  health_interval: seconds.default(5),
  health_failures: z.int().positive().default(2),
});

export type FailoverSettings = z.output<typeof failoverSchema>;

/** Whether an upstream's Chat Completions requests are relayed, go through the run, or each as fits. */
export const CHAT_COMPLETIONS_MODES = ["auto", "relay", "translate"] as const;

export type ChatCompletionsMode = (typeof CHAT_COMPLETIONS_MODES)[number];
