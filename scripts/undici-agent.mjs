// All that the command uses of undici. Its index would also load a fetch, a cache and a WebSocket.
import request from "../node_modules/undici/lib/api/api-request.js";
import Agent from "../node_modules/undici/lib/dispatcher/agent.js";

Agent.prototype.request = request;

export { Agent };
