import * as z from "zod";
import { seconds } from "../base/duration.ts";
import { MIB } from "../protocol/limits.ts";

/** The tenant that owns the data of a server without keys, so that a later key can reach it. */
export const DEFAULT_TENANT = "default";

const count = z.int().min(0);

/** Limits on a tenant's requests to models, and on its files. A rate, a concurrency or a size of 0 means no limit. */
export const tenantLimitsSchema = z.strictObject({
  requests_per_minute: count.default(0),
  concurrency: count.default(0),
  queue: count.default(64),
  queue_wait: seconds.default(30),
  file_storage_bytes: count.default(10 * 1024 * MIB),
});

/** One tenant's overrides of the limits that all tenants share. */
export const ownLimitsSchema = z
  .strictObject({
    requests_per_minute: count,
    concurrency: count,
    queue: count,
    queue_wait: seconds,
    file_storage_bytes: count,
  })
  .partial();

export type TenantLimits = z.output<typeof tenantLimitsSchema>;
