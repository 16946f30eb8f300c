import type { Pod } from "../../snapshot/kinds/pod.js";
import { type Cause, cause } from "../cause.js";
import type { CauseCode } from "../codes.js";
import type { Inquiry } from "../inquiry.js";
import { codes, titled } from "../phrases.js";
import { shell } from "../snippets.js";
import { code, type Text, text } from "../text.js";

interface Pull {
  readonly image: Text;
  readonly host: Text;
  readonly node: Text;
  readonly workload: Text;
  readonly platform: string;
  readonly pullSecrets: readonly string[];
}

interface PullFailure {
  readonly code: CauseCode;
  readonly pattern: RegExp;
  readonly message: (pull: Pull) => Text;
  readonly fix: (pull: Pull) => Text;
  readonly command?: (host: string) => string;
}

const checkSecrets = ({ pullSecrets, workload }: Pull): Text =>
  pullSecrets.length > 0
    ? text`check that ${codes(pullSecrets)} holds valid credentials for that registry`
    : text`give ${workload} an ${code("imagePullSecrets")} entry, or the node the right to pull: the pod has none`;
const correctImage = ({ workload }: Pull): Text => text`Correct the image's name or tag in ${workload}, or push it.`;
const probe = (host: string): string => shell("curl", "-sv", `https://${host}/v2/`);

/** Errors nest, so the more specific fragments come first. */
const FAILURES: readonly PullFailure[] = [
  {
    code: "image-platform",
    pattern:
      /no match for platform|no image found in (?:image index|manifest list)|no matching manifest for|cannot be used on this platform|exec format error/i,
    message: ({ image, node, platform }) =>
      text`the image ${image} is not built for ${platform}, the platform of ${node}.`,
    fix: ({ workload, platform }) =>
      text`Publish the image for ${platform}, or give ${workload} a ${code("kubernetes.io/arch")} node selector that suits it.`,
  },
  {
    code: "image-rate-limited",
    pattern: /pull QPS exceeded/i,
    message: ({ node }) => text`the kubelet on ${node} is over its own rate of image pulls.`,
    fix: () => text`The kubelet retries by itself. If this is common, raise the kubelet's ${code("registryPullQPS")}.`,
  },
  {
    code: "image-rate-limited",
    pattern: /429 Too Many Requests|toomanyrequests|pull rate limit/i,
    message: ({ host, image }) => text`the registry ${host} is rate-limiting pulls of ${image}.`,
    fix: () => text`Pull with credentials or through a mirror, or wait for the limit to reset.`,
  },
  {
    code: "registry-unreachable",
    pattern: /no such host|server misbehaving|temporary failure in name resolution|lookup \S+(?: on \S+)?: /i,
    message: ({ node, host }) => text`node ${node} cannot resolve ${host} by DNS.`,
    fix: ({ node }) =>
      text`Check the registry's name, and name resolution on ${node}: a VPN or a proxy is a common cause.`,
    command: (host) => shell("getent", "hosts", host.replace(/:\d+$/, "")),
  },
  {
    code: "registry-unreachable",
    pattern: /x509:|server gave HTTP response to HTTPS client|tls: /i,
    message: ({ node, host }) => text`node ${node} cannot make a trusted TLS connection to the registry ${host}.`,
    fix: () => text`Give the node's container runtime the registry's CA, or mend the registry's certificate.`,
    command: probe,
  },
  {
    code: "image-auth",
    pattern: /pull access denied(?!.*no basic auth)|requested access to the resource is denied/i,
    message: ({ image }) => text`the registry denies access to ${image}: it is private, or does not exist.`,
    fix: (pull) => text`Check the repository's name. If it is right, ${checkSecrets(pull)}.`,
  },
  {
    code: "image-auth",
    pattern:
      /401 Unauthorized|403 Forbidden|no basic auth credentials|invalid username\/password|unauthorized:|\bunauthorized\b.*credentials|token has expired|authentication required|authorization failed|\bdenied: /i,
    message: ({ host, image }) => text`the registry ${host} refuses to serve ${image} without valid credentials.`,
    fix: (pull) => text`To let the pod pull, ${checkSecrets(pull)}.`,
  },
  {
    code: "registry-unreachable",
    pattern:
      /i\/o timeout|deadline exceeded|handshake timeout|connection (?:refused|reset|timed out)|no route to host|network is unreachable|Client\.Timeout|proxyconnect|RegistryUnavailable|\b50[0234] [A-Z]|(?::|unexpected) EOF/i,
    message: ({ node, host }) => text`node ${node} gets no good answer from the registry ${host}.`,
    fix: ({ node }) => text`Check that the registry is up, and the route, firewall and proxy from ${node} to it.`,
    command: probe,
  },
  {
    code: "image-not-found",
    pattern: /InvalidImageName|invalid reference format/i,
    message: ({ image }) => text`${image} is not a valid image name.`,
    fix: ({ workload }) =>
      text`Correct the image's name in ${workload}: look for capitals, spaces or a variable that was not filled in.`,
  },
  {
    code: "image-not-found",
    pattern: /short[- ]name (?:mode is enforcing|resolution enforced)|short-name \S+ did not resolve/i,
    message: ({ image, node }) => text`${image} names no registry, and the runtime on ${node} does not guess one.`,
    fix: ({ workload }) => text`Write the image's full name, with its registry, in ${workload}.`,
  },
  {
    code: "image-not-found",
    pattern: /ErrImageNeverPull/,
    message: ({ image, node }) => text`the image ${image} is not on ${node}, and its pull policy is ${code("Never")}.`,
    fix: () => text`Load the image onto the node, or change ${code("imagePullPolicy")}.`,
  },
  {
    code: "image-not-found",
    pattern:
      /: not found|manifest[ _]unknown|name[ _]unknown|was deleted or has expired|manifest for \S+ not found|404 Not Found|code = NotFound/i,
    message: ({ image }) => text`the image ${image} does not exist.`,
    fix: correctImage,
  },
];

function registryOf(image: string): string {
  const [first = "", ...rest] = image.split("/");
  return rest.length > 0 && /[.:]|^localhost$/.test(first) ? first : "docker.io";
}

/** The image that a runtime's error is about, where no container's status says. */
export function imageNamedIn(words: string): string | undefined {
  return /(?:image \\?"|docker:\/\/)([^"\\\s]+?):?(?:["\\\s]|$)/.exec(words)?.[1];
}

/** Why an image cannot be pulled, from the kubelet's and the runtime's words. */
export function pullFailure(
  inquiry: Inquiry,
  pod: Pod,
  image: string,
  words: string,
  evidence: Text,
): Cause | undefined {
  // The image's own name must not be taken for part of the error.
  const failure = FAILURES.find(({ pattern }) => pattern.test(words.replaceAll(image, "IMAGE")));
  if (!failure) return undefined;
  const node = { kind: "Node", name: pod.nodeName };
  const labels = inquiry.snapshot.get("Node", pod.nodeName)?.labels;
  const host = /lookup ([\w.-]+)/.exec(words)?.[1] ?? registryOf(image);
  const pull: Pull = {
    image: [code(image)],
    host: [code(host)],
    node: text`${node}`,
    workload: titled(inquiry.workloadOf(pod)),
    platform: `${labels?.get("kubernetes.io/os") ?? "linux"}/${labels?.get("kubernetes.io/arch") ?? "its architecture"}`,
    pullSecrets: pod.spec.pullSecrets,
  };
  const isAboutRegistry = failure.code === "registry-unreachable" || failure.code === "image-rate-limited";
  return cause(failure.code, {
    message: failure.message(pull),
    evidence,
    objects: [pod, node],
    identity: isAboutRegistry ? host : image,
    namespace: pod.namespace,
    advice: [{ message: failure.fix(pull), command: failure.command?.(host) }],
  });
}
