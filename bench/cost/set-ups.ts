/** Where gateways are compared. Each peer is in the set-ups in which it does Callsign's job. */
export const SET_UPS = {
  responses: {
    title: "Responses upstream, in memory",
    protocol: "responses",
    storage: "memory",
    peers: ["smg"],
    workloads: ["short", "burst", "paced", "tools", "agent", "chain-100", "chain"],
  },
  postgres: {
    title: "Responses upstream, on PostgreSQL",
    protocol: "responses",
    storage: "postgres",
    peers: ["smg", "agentic-api"],
    workloads: ["short", "paced", "chain"],
  },
  grpc: {
    title: "gRPC worker, in memory",
    protocol: "grpc",
    storage: "memory",
    peers: ["smg"],
    workloads: ["short", "burst", "paced", "chain-100", "chain"],
  },
  chat: {
    title: "Chat upstream, on SQLite",
    protocol: "chat",
    storage: "default",
    peers: ["nginx", "LiteLLM", "ogx"],
    workloads: ["short", "burst", "paced", "tools", "agent", "cold", "chain"],
  },
};
