import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";

/** Below the range that the system hands out, so that no other socket takes one before its server has started. */
const [FIRST, COUNT] = [12_000, 18_000];
let turn = randomInt(COUNT);

export async function freePort(): Promise<number> {
  for (;;) {
    const port = FIRST + (turn++ % COUNT);
    const server = createServer();
    try {
      await once(server.listen(port, "127.0.0.1"), "listening");
      await once(server.close(), "close");
      return port;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EADDRINUSE") throw error;
    }
  }
}

export function freePorts(count: number): Promise<number[]> {
  return Promise.all(Array.from({ length: count }, freePort));
}
