import type { ClusterEvent } from "../../snapshot/kinds/event.js";
import type { Node } from "../../snapshot/kinds/node.js";
import type { Pod } from "../../snapshot/kinds/pod.js";
import { refKey } from "../../snapshot/object-ref.js";
import { type Cause, cause } from "../cause.js";
import { agentState } from "../components.js";
import type { Inquiry } from "../inquiry.js";
import { after, type Outcome, stuck } from "../outcome.js";
import { gist, heard } from "../phrases.js";
import { code, text } from "../text.js";
import { imageNamedIn, pullFailure } from "./images.js";
import { NETWORK_PLUGIN, NO_NETWORK_PLUGIN, networkPlugin } from "./network-plugin.js";
import { undersizedSlip } from "./quantity-slips.js";

const NO_ADDRESSES =
  /no (?:more )?(?:IP addresses|IPs) (?:currently )?available|failed to assign an IP address|no ?(?:more )?(?:free|available) ?(?:IP|address)|range is full|not enough IPs available|\b(?:IP|CIDR|subnet|pool).{0,20}exhausted|Assigned 0 out of \d+ requested|could not allocate IP in range|InsufficientFreeAddresses/i;
const PAUSE_IMAGE = /sandbox image|pull(?:ing)? image|pinging container registry/i;
const NETWORK_SETUP = /set ?up (?:pod )?network|network for sandbox|pod network sandbox|networkPlugin cni/i;

function rootOf(inquiry: Inquiry, pod: Pod, node: Node | undefined, event: ClusterEvent): Outcome | undefined {
  const { message } = event;
  const evidence = heard(inquiry.now, event);
  const slip = /OOM|memory|OCI runtime|runc/i.test(message) ? undersizedSlip(inquiry, pod) : undefined;
  if (slip) return stuck({ ...slip, evidence });
  const pull = PAUSE_IMAGE.test(message)
    ? pullFailure(inquiry, pod, imageNamedIn(message) ?? "pause", message, evidence)
    : undefined;
  if (pull) return stuck(pull);
  if (!node) return undefined;
  const isPluginDown = (): boolean => ["down", "elsewhere"].includes(agentState(inquiry, NETWORK_PLUGIN, node).is);
  if (!NO_ADDRESSES.test(message)) {
    const blamesPlugin = NO_NETWORK_PLUGIN.test(message) || (NETWORK_SETUP.test(message) && isPluginDown());
    return blamesPlugin && !pod.spec.hostNetwork ? networkPlugin(inquiry, node) : undefined;
  }
  return stuck(
    cause("pod-ip-exhausted", {
      message: text`node ${node} has no IP address left to give a pod.`,
      evidence,
      objects: [node],
      identity: "",
      namespace: pod.namespace,
      advice: [
        {
          message: text`Free or add addresses: a larger subnet or pod range, or fewer pods per node. If the node runs few pods, its network plugin has leaked addresses.`,
        },
      ],
    }),
  );
}

export function sandboxTrouble(inquiry: Inquiry, pod: Pod, node: Node | undefined, event: ClusterEvent): Outcome {
  const root = rootOf(inquiry, pod, node, event);
  const isNetwork = event.reason === "NetworkNotReady" || NETWORK_SETUP.test(event.message);
  const isQuotedLater = root?.chain[0]?.code !== "network-plugin-not-ready" && root !== undefined;
  const link: Cause = cause("sandbox-failed", {
    message: text`node ${code(pod.nodeName)} cannot ${isNetwork ? "set up the network" : "create the sandbox"} for ${inquiry.who(pod)}${!root && text`: ${gist(event.message)}`}.`,
    evidence: isQuotedLater ? undefined : heard(inquiry.now, event),
    objects: [pod],
    identity: isNetwork ? pod.nodeName : refKey(inquiry.workloadOf(pod)),
    namespace: pod.namespace,
    advice: [
      !root && {
        message: text`Check the ${isNetwork ? "network plugin" : "container runtime"} on ${code(pod.nodeName)}: its settings, and its log.`,
      },
    ],
  });
  return root ? after([link], root) : stuck(link);
}
