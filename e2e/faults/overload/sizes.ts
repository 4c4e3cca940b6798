const MIB = 1024 * 1024;

const dividedBy = (divisor) => (amount) => Math.ceil(amount / divisor);

/** How large the loads are, and the router's settings to match. */
export const SIZES = {
  full: {
    bytes: dividedBy(1),
    count: dividedBy(1),
    ms: dividedBy(1),
    // The default of `mcp.max_processes`.
    processes: 32,
    limits: {},
    mcp: {},
  },
  /** Small loads against a small budget, which they still overfill. */
  brief: {
    bytes: dividedBy(32),
    count: dividedBy(12),
    ms: dividedBy(10),
    processes: 4,
    limits: { memory_bytes: 6 * MIB },
    mcp: { max_processes: 4, turn_bytes: MIB / 2, queue_wait: 0.5 },
  },
};
