import { daemonTolerations, wantsDaemonPod } from "../../scheduler/daemon-set.js";
import { unmetNodeRules } from "../../scheduler/node-matching.js";
import type { Node } from "../../snapshot/kinds/node.js";
import type { Workload } from "../../snapshot/kinds/workload.js";
import { refKey } from "../../snapshot/object-ref.js";
import { formatSelector } from "../../snapshot/selector.js";
import { isTolerated, repels } from "../../snapshot/taint.js";
import { type Cause, cause } from "../cause.js";
import { type ComponentState, readLogs } from "../components.js";
import { deadlock, type Inquiry } from "../inquiry.js";
import { kindOfTaint } from "../known-taints.js";
import { after, type Outcome, stuck, waitingOn } from "../outcome.js";
import { taintCode, titled } from "../phrases.js";
import { tolerationYaml } from "../snippets.js";
import { code, type Text, text } from "../text.js";

/** Why a DaemonSet gives a node no pod at all. */
export function whyNoDaemonPod(daemonSet: Workload, node: Node): Cause | undefined {
  const about = { objects: [daemonSet, node], identity: refKey(daemonSet), namespace: daemonSet.namespace };
  const { spec } = daemonSet.template;
  const unmet = unmetNodeRules(spec, node).flatMap((rule) => ("unmet" in rule ? rule.unmet : []));
  if (unmet.length > 0) {
    return cause("node-selector-mismatch", {
      ...about,
      message: text`${titled(daemonSet)} starts no pod on ${node}, which does not match ${code(formatSelector(unmet))}.`,
      advice: [{ message: text`If it should run there, label the node or widen the DaemonSet's selector.` }],
    });
  }
  const taint = node.taints.find((each) => repels(each) && !isTolerated(each, daemonTolerations(spec)));
  if (!taint) return undefined;
  return cause("untolerated-taint", {
    ...about,
    message: text`${titled(daemonSet)} starts no pod on ${node}, because it does not tolerate ${taintCode(taint)}.`,
    advice: [
      {
        message: text`If it should run there, add this toleration to ${titled(daemonSet)}.`,
        yaml: tolerationYaml(taint),
      },
    ],
  });
}

function agentWithNoPod(
  inquiry: Inquiry,
  daemonSet: Workload,
  node: Node,
  liftsKey: (key: string) => boolean,
): Outcome {
  const reason = wantsDaemonPod(daemonSet, node) ? undefined : whyNoDaemonPod(daemonSet, node);
  if (!reason) return inquiry.ask(daemonSet);
  const tolerations = daemonTolerations(daemonSet.template.spec);
  const isOwnTaint = node.taints.some(
    (taint) => repels(taint) && liftsKey(taint.key) && !isTolerated(taint, tolerations),
  );
  return reason.code === "untolerated-taint" && isOwnTaint ? after([reason], deadlock([daemonSet])) : stuck(reason);
}

export interface Dependency {
  readonly state: ComponentState;
  /** The link that leads to the component. It is given a clause on the component's state, such as "is not ready". */
  readonly link: (clause: Text) => Cause;
  readonly consequence: Text;
  /** For an agent: its node, and the taint that stays until it runs. */
  readonly node?: Node;
  readonly taintKey?: string;
}

/** Carries a chain on into a component that exists and does not work. */
export function followComponent(
  inquiry: Inquiry,
  { state, link, consequence, node, taintKey }: Dependency,
): Outcome | undefined {
  if (state.is === "elsewhere" && node) {
    const liftsKey = (key: string): boolean =>
      key === taintKey || (taintKey === undefined && kindOfTaint({ key }).family === "not-ready");
    return waitingOn(
      link(text`has no pod there (${titled(state.daemonSet)})`),
      agentWithNoPod(inquiry, state.daemonSet, node, liftsKey),
      consequence,
    );
  }
  if (state.is !== "down") return undefined;
  const { culprit, outcome } = state;
  const first = link(
    culprit.kind === "Pod" ? text`is not ready (pod ${culprit})` : text`has no pod (${titled(culprit)})`,
  );
  const advice = outcome.chain.length === 0 ? [readLogs(culprit), ...first.advice] : first.advice;
  return waitingOn({ ...first, advice }, outcome, consequence);
}
