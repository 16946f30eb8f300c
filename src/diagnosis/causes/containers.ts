import type { ContainerStatus, Pod, Termination } from "../../snapshot/kinds/pod.js";
import type { Container } from "../../snapshot/kinds/pod-spec.js";
import { refKey } from "../../snapshot/object-ref.js";
import { type Advice, type Cause, cause } from "../cause.js";
import type { Inquiry } from "../inquiry.js";
import { type Outcome, progressing, stuck } from "../outcome.js";
import { gist, heard, titled } from "../phrases.js";
import { kubectl } from "../snippets.js";
import { code, join, quote, type Text, text } from "../text.js";
import { counted, formatDuration } from "../words.js";
import { pullFailure } from "./images.js";
import { nodePressure } from "./node-health.js";
import { undersizedSlip } from "./quantity-slips.js";
import { referenceMissing, referenceNamedIn } from "./references.js";
import { unknown } from "./unknown.js";

const IMAGE_REASONS =
  /^(?:ErrImage|ImagePull|InvalidImageName|ImageInspectError|RegistryUnavailable|SignatureValidationFailed)/;
const START_REASONS = /^(?:CreateContainer(?:Config)?Error|RunContainerError|P\w+HookError)$/;

function about(inquiry: Inquiry, pod: Pod, container: Container): Pick<Cause, "objects" | "identity" | "namespace"> {
  return { objects: [pod], identity: `${refKey(inquiry.workloadOf(pod))} ${container.name}`, namespace: pod.namespace };
}

function named(inquiry: Inquiry, pod: Pod, { name, role }: Container): Text {
  return text`${role === "main" ? "container" : "init container"} ${code(name)}${inquiry.isFollowing && text` of ${pod}`}`;
}

function imageTrouble(
  inquiry: Inquiry,
  pod: Pod,
  { image }: Container,
  waiting: NonNullable<ContainerStatus["waiting"]>,
): Outcome {
  const events = inquiry.snapshot.eventsAbout(pod);
  // A runtime may spell a short name out in full.
  const event = events.find(
    ({ reason, message }) =>
      /^(?:Failed|InspectFailed)$/.test(reason) &&
      !message.includes("Back-off pulling") &&
      (message.includes(`"${image}"`) || message.includes(`/${image}`)),
  );
  const said = text`The kubelet says: ${quote(waiting.message || waiting.reason)}`;
  // A back-off's own message often names no cause; the last failure's event does.
  const failure =
    pullFailure(inquiry, pod, image, `${waiting.reason} ${waiting.message}`, said) ??
    (event && pullFailure(inquiry, pod, image, event.message, heard(inquiry.now, event)));
  const node = inquiry.snapshot.get("Node", pod.nodeName);
  if (!failure) {
    const link = unknown(
      inquiry,
      pod,
      text`${inquiry.who(pod)} cannot pull the image ${code(image)}.`,
      event ? heard(inquiry.now, event) : text`${said} No event gives the reason.`,
    );
    return node && /no space left on device/.test(`${waiting.message} ${event?.message}`)
      ? stuck({
          ...nodePressure(inquiry, "disk", node),
          evidence: text`${link.message} ${link.evidence}`,
          namespace: pod.namespace,
        })
      : stuck(link);
  }
  const lostSecret = events.find(({ reason }) => reason === "FailedToRetrieveImagePullSecret");
  const secret = /\(([^,)]+)/.exec(lostSecret?.message ?? "")?.[1];
  if (failure.code !== "image-auth" || !lostSecret || !secret) return stuck(failure);
  return stuck(
    { ...failure, advice: [] },
    referenceMissing(
      inquiry,
      pod,
      { kind: "Secret", namespace: pod.namespace, name: secret },
      { evidence: heard(inquiry.now, lostSecret) },
    ),
  );
}

function cannotStart(
  inquiry: Inquiry,
  pod: Pod,
  container: Container,
  { reason, message }: NonNullable<ContainerStatus["waiting"]>,
): Outcome {
  const said = text`The kubelet says ${code(reason)}: ${quote(message || reason)}`;
  const missing = referenceNamedIn(inquiry, pod, message, said);
  if (missing) return stuck(missing);
  const wrongBuild = /exec format error/.test(message)
    ? pullFailure(inquiry, pod, container.image, message, said)
    : undefined;
  if (wrongBuild) return stuck(wrongBuild);
  const link = cause(reason === "CreateContainerConfigError" ? "kubelet-rejected" : "container-crashing", {
    ...about(inquiry, pod, container),
    message: text`${named(inquiry, pod, container)} cannot be started: ${gist(message.replace(/ \(pod: .*/, "") || reason)}.`,
    evidence: said,
    advice: [
      {
        message: /runAsNonRoot/.test(message)
          ? text`Give ${code(container.name)} a numeric ${code("runAsUser")} other than 0 in ${titled(inquiry.workloadOf(pod))}, or use an image that sets one.`
          : text`Check the command, the mounts and the security context of ${code(container.name)} in ${titled(inquiry.workloadOf(pod))}.`,
      },
    ],
  });
  const slip = /memory limit/i.test(message) ? undersizedSlip(inquiry, pod) : undefined;
  return slip ? stuck(link, slip) : stuck(link);
}

function crashAdvice(pod: Pod, { name }: Container, status: ContainerStatus, exit: Termination | undefined): Advice {
  const command = kubectl("logs", pod, "-c", name, ...(status.terminated ? [] : ["--previous"]));
  if (exit?.reason === "OOMKilled")
    return { message: text`Raise the memory limit of container ${code(name)}, or find what uses so much.`, command };
  return {
    message:
      exit?.exitCode === 0
        ? text`The command of container ${code(name)} ends without an error, and is restarted. Keep it running, or use a Job.`
        : text`Read the log of the last run of container ${code(name)}.`,
    command,
  };
}

export function crashing(inquiry: Inquiry, pod: Pod, container: Container, status: ContainerStatus): Cause {
  const exit = status.terminated ?? status.lastTerminated;
  const probe = inquiry.snapshot
    .eventsAbout(pod)
    .find(
      ({ reason, message, about: { fieldPath } }) =>
        reason === "Unhealthy" && /^(?:Liveness|Startup)/.test(message) && fieldPath.endsWith(`{${container.name}}`),
    );
  return cause("container-crashing", {
    ...about(inquiry, pod, container),
    message: text`${named(inquiry, pod, container)} ${pod.phase === "Failed" || (status.terminated && status.restartCount === 0) ? "has failed" : "keeps crashing"}${exit?.reason === "OOMKilled" && ": it runs out of memory"}.`,
    evidence: join([
      exit && text`It last ended with code ${exit.exitCode}${exit.reason && text` (${code(exit.reason)})`}.`,
      status.restartCount > 0 && text`It has had ${counted(status.restartCount, "restart")}.`,
      probe && heard(inquiry.now, probe),
    ]),
    advice: [crashAdvice(pod, container, status, exit)],
  });
}

/** Between two back-offs a crashing container shows as running, or as just ended. */
function isCrashing(inquiry: Inquiry, status: ContainerStatus): boolean {
  if (status.waiting) return status.waiting.reason === "CrashLoopBackOff";
  if (status.terminated) return status.terminated.exitCode !== 0;
  return (
    !status.ready &&
    status.restartCount > 1 &&
    status.lastTerminated?.exitCode !== 0 &&
    inquiry.isWithin("quick", status.running?.startedAt) &&
    status.lastTerminated !== undefined
  );
}

export function containersOf(pod: Pod): { readonly container: Container; readonly status: ContainerStatus }[] {
  return pod.spec.containers.flatMap((container) => {
    const status = pod.statuses.find(({ name }) => name === container.name);
    return status ? [{ container, status }] : [];
  });
}

/** The first container that the kubelet reports an error for. */
export function containerTrouble(inquiry: Inquiry, pod: Pod): Outcome | undefined {
  for (const { container, status } of containersOf(pod)) {
    const { waiting } = status;
    if (waiting && IMAGE_REASONS.test(waiting.reason)) return imageTrouble(inquiry, pod, container, waiting);
    if (waiting && START_REASONS.test(waiting.reason)) return cannotStart(inquiry, pod, container, waiting);
    if (!isCrashing(inquiry, status)) continue;
    const crash = crashing(inquiry, pod, container, status);
    const exit = status.terminated ?? status.lastTerminated;
    const slip = /^(?:OOMKilled|StartError|ContainerCannotRun)$/.test(exit?.reason ?? "")
      ? undersizedSlip(inquiry, pod)
      : undefined;
    const chain = slip ? [crash, slip] : [crash];
    if (pod.phase !== "Pending" || container.role === "main") return { state: "failing", chain };
    const held = cause("init-container-waiting", {
      ...about(inquiry, pod, container),
      message: text`${inquiry.who(pod)} cannot start until its init container ${code(container.name)} succeeds.`,
    });
    return stuck(held, ...chain);
  }
  return undefined;
}

/** An init container that runs on, or a sidecar that has not passed its start-up probe. */
export function initRunning(inquiry: Inquiry, pod: Pod): Outcome | undefined {
  const running = containersOf(pod).filter(({ container, status }) => container.role !== "main" && status.running);
  const current =
    running.find(({ container }) => container.role === "init") ??
    running.find(({ status }) => !status.started && !status.ready);
  if (!current) return undefined;
  const { container, status } = current;
  const since = status.running?.startedAt ?? pod.scheduledAt;
  const link = cause("init-container-waiting", {
    ...about(inquiry, pod, container),
    message: text`${named(inquiry, pod, container)} has run for ${formatDuration(inquiry.now - (since ?? inquiry.now))} without ${container.role === "init" ? "finishing" : "passing its start-up probe"}, and the other containers wait for it.`,
    advice: [
      {
        message: text`Read the log of ${code(container.name)} to see what it waits for.`,
        command: kubectl("logs", pod, "-c", container.name),
      },
    ],
  });
  return inquiry.isWithin("quick", since) ? progressing(link.message, [link]) : stuck(link);
}
