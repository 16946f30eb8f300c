import { once } from "node:events";
import type { Socket } from "node:net";
import { createRedisCommandExecutor, RedisServerState, Resp2Server } from "js-redis-server/core";

export interface EmbeddedServer {
  stop(): Promise<void>;
}

/** Redis in JavaScript, in this process. It has no password, so it must listen on a private socket and nowhere else. */
export async function startMemoryServer(socketPath: string): Promise<EmbeddedServer & { readonly address: unknown }> {
  const resp = new Resp2Server({ server: new RedisServerState(), executor: createRedisCommandExecutor() });
  const connections = new Set<Socket>();
  resp.server.on("connection", (connection) => {
    connections.add(connection);
    connection.on("close", () => connections.delete(connection));
  });
  await once(resp.server.listen(socketPath), "listening");
  return {
    address: resp.server.address(),
    stop(): Promise<void> {
      for (const connection of connections) connection.destroy();
      return resp.close();
    },
  };
}
