import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";

/** A way to Redis that passes nothing more after the first command that holds `words`, so its user stops right there. */
export async function startTripwire(redis: { url: string }, words: string) {
  const trip = new AbortController();
  const server = createServer((near) => {
    const far = connect(Number(new URL(redis.url).port), "127.0.0.1");
    for (const socket of [near, far]) socket.on("error", () => {});
    near.on("close", () => far.end());
    far.on("close", () => near.destroy());
    far.on("data", (reply) => trip.signal.aborted || near.write(reply));
    near.on("data", (commands) => {
      if (trip.signal.aborted) return;
      far.write(commands);
      if (commands.includes(words)) trip.abort();
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `redis://127.0.0.1:${(server.address() as AddressInfo).port}`,
    tripped: once(trip.signal, "abort"),
    close: () => void server.close(),
  };
}
