import type { ClusterEvent } from "../../snapshot/kinds/event.js";
import type { Node } from "../../snapshot/kinds/node.js";
import { claimNamesOf, type Pod } from "../../snapshot/kinds/pod.js";
import { compareRefs, refKey } from "../../snapshot/object-ref.js";
import { type Cause, cause } from "../cause.js";
import { agentState } from "../components.js";
import type { Inquiry } from "../inquiry.js";
import { type Outcome, stuck } from "../outcome.js";
import { heard, nodesThat } from "../phrases.js";
import { code, names, type Text, text } from "../text.js";
import { followComponent } from "./node-agent.js";
import { isUnreachable, nodeUnreachable } from "./node-health.js";
import { referenceNamedIn } from "./references.js";
import { rolloutHoldsVolume } from "./rollout.js";
import { storageDriver } from "./storage-drivers.js";

function attachedElsewhere(inquiry: Inquiry, pod: Pod, event: ClusterEvent): Outcome {
  const { snapshot } = inquiry;
  const volumeName = /volume "([^"]+)"/.exec(event.message)?.[1] ?? "";
  const claimNames = claimNamesOf(pod);
  const claimName =
    claimNames.find((name) => snapshot.get("PersistentVolumeClaim", name, pod.namespace)?.volumeName === volumeName) ??
    claimNames[0] ??
    "";
  const holders = [...snapshot.pods.usingClaim(pod.namespace, claimName)]
    .filter(({ nodeName }) => nodeName && nodeName !== pod.nodeName)
    .sort(compareRefs);
  const attachedTo = snapshot
    .all("VolumeAttachment")
    .filter((each) => each.volumeName === volumeName && each.nodeName !== pod.nodeName);
  const nodes = [...new Set([...holders, ...attachedTo].map(({ nodeName }) => nodeName))].flatMap(
    (name) => snapshot.get("Node", name) ?? [],
  );
  const [rollout, lost] = [rolloutHoldsVolume(inquiry, pod, holders), nodes.find(isUnreachable)];
  const fix = holders.some(({ deletedAt }) => deletedAt === undefined)
    ? text`Stop the other pod, give each pod a claim of its own, or use a ${code("ReadWriteMany")} volume.`
    : text`Wait for the volume to detach. If it does not, look at its attachment and at the CSI driver's log.`;
  const link = cause("volume-in-use", {
    message: text`volume ${code(volumeName)} attaches to one node at a time, and is still on ${nodes.length > 0 ? nodesThat(nodes) : "another"}${holders.length > 0 && text`, for ${names(holders)}`}.`,
    evidence: heard(inquiry.now, event),
    objects: [...holders, ...nodes],
    identity: volumeName,
    namespace: pod.namespace,
    advice: [!rollout && !lost && { message: fix, command: "kubectl get volumeattachments" }],
  });
  if (lost)
    return {
      ...stuck(link, nodeUnreachable(inquiry, lost)),
      consequence: text`it does not let go of the pod's volume`,
    };
  return rollout ? stuck(link, rollout) : stuck(link);
}

export function mountTrouble(inquiry: Inquiry, pod: Pod, node: Node | undefined, event: ClusterEvent): Outcome {
  if (event.message.includes("Multi-Attach error")) return attachedElsewhere(inquiry, pod, event);
  const evidence = heard(inquiry.now, event);
  const volume = /for volume "([^"]+)"/.exec(event.message)?.[1];
  const link = (tail: Text, fix?: Text): Cause =>
    cause("mount-failed", {
      message: text`${volume ? text`volume ${code(volume)}` : "a volume"} of ${inquiry.who(pod)} cannot be ${event.reason === "FailedAttachVolume" ? "attached" : "mounted"}${tail}.`,
      evidence,
      objects: [pod],
      identity: refKey(inquiry.workloadOf(pod)),
      namespace: pod.namespace,
      advice: [fix && { message: fix }],
    });
  const missing = referenceNamedIn(inquiry, pod, event.message, evidence);
  if (missing) return stuck({ ...link([]), evidence: undefined }, missing);
  const driver =
    /driver name (\S+) not found in the list of registered CSI drivers|CSINode \S+ does not contain driver (\S+)/
      .exec(event.message)
      ?.slice(1)
      .find(Boolean);
  if (!driver || !node)
    return stuck(
      link(
        [],
        text`Mend what the message names. The storage driver's log, and the kubelet's on ${code(pod.nodeName)}, will say more.`,
      ),
    );
  const state = agentState(inquiry, storageDriver(driver, "its CSI driver"), node);
  const followed = followComponent(inquiry, {
    state,
    node,
    taintKey: "",
    link: (clause) => link(text`: on ${node}, the CSI driver ${code(driver)} ${clause}`),
    consequence: text`volumes of ${code(driver)} cannot be mounted on ${node}`,
  });
  const why = state.is === "absent" ? "is not installed" : "is not registered with the kubelet";
  return (
    followed ??
    stuck(
      link(
        text`: the CSI driver ${code(driver)} ${why}`,
        text`Install the driver's node plugin, and check that it runs on ${node} with the kubelet's real folder.`,
      ),
    )
  );
}
