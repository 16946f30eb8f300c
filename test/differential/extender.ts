import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { FITS } from "./profiles.js";

/**
 * A scheduler extender that refuses everything, so that no pod is bound or evicted. It turns down by name each
 * node that passed the filters, so the pod's condition lists them, and notes where preemption would have helped.
 */
export class Extender {
  #preemptible: Record<string, string[]> = {};
  readonly #server = createServer(async (request, response) => {
    // A scheduler that is being stopped may hang up in the middle of a request.
    const question = await json(request).catch(() => undefined);
    response.end(
      question && JSON.stringify(request.url === "/preempt" ? this.#preempt(question) : this.#filter(question)),
    );
  });

  static async start(): Promise<Extender> {
    const extender = new Extender();
    await once(extender.#server.listen(0, "127.0.0.1"), "listening");
    return extender;
  }

  get url(): string {
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  #filter({ NodeNames }): object {
    return {
      NodeNames: [],
      FailedAndUnresolvableNodes: Object.fromEntries(NodeNames.map((name) => [name, FITS + name])),
    };
  }

  #preempt({ Pod, NodeNameToMetaVictims }): object {
    this.#preemptible[Pod.metadata.name] = Object.keys(NodeNameToMetaVictims).sort();
    return { NodeNameToMetaVictims: {} };
  }

  /** For each pod since the last call, the nodes where the scheduler found victims. */
  takePreemptible(): Record<string, string[]> {
    const taken = this.#preemptible;
    this.#preemptible = {};
    return taken;
  }

  stop(): void {
    this.#server.close();
  }
}
