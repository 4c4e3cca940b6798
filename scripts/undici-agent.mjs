// All that the command uses of undici. Its index would also load a fetch, a cache and a WebSocket.
export { default as Agent } from "../node_modules/undici/lib/dispatcher/agent.js";
