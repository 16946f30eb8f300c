import { once } from "node:events";
import { createServer } from "node:http";
import { type AddressInfo, connect, type Socket } from "node:net";

/** An HTTP proxy to one loopback port, whose open connections can be made to go quiet. */
export async function startTunnel(port: number) {
  const pairs: [Socket, Socket][] = [];
  const server = createServer().on("connect", (_, client: Socket) => {
    const upstream = connect(port, "127.0.0.1", () => {
      client.write("HTTP/1.1 200 OK\r\n\r\n");
      client.pipe(upstream).pipe(client);
    });
    for (const socket of [client, upstream]) socket.on("error", () => [client, upstream].map((each) => each.destroy()));
    pairs.push([client, upstream]);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    /** As a firewall that has forgotten them would. New connections work. */
    freeze(): void {
      for (const [client, upstream] of pairs) upstream.unpipe(client);
    },
    stop(): void {
      server.close();
      for (const socket of pairs.flat()) socket.destroy();
    },
  };
}
