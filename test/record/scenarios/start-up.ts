import type { PodOptions } from "../manifests.js";
import type { Scenario } from "../scenario.js";
import type { Pod, Stage } from "../stage.js";
import { until } from "../until.js";

const MIGRATING: PodOptions = { initContainers: [{ name: "migrate", image: "registry.example.com/migrate:1.0" }] };
const UNRESOLVED = 'failed to resolve reference "registry.example.com/web:1.0"';

/** One pod on one healthy node, and what its kubelet makes of it. */
export function placed(play: (s: Stage, pod: Pod) => Promise<Pod>, options: PodOptions = {}, id = "web") {
  return async (s: Stage): Promise<Pod> => {
    await s.nodes.workers(1);
    return play(s, await s.deploy(id, options));
  };
}

function pullFails(error: string, image?: string): Scenario["stage"] {
  return placed((s, pod) => s.kubelet.cannotPull(pod, error), { image });
}

function networkFails(error: string): Scenario["stage"] {
  return placed((s, pod) => s.kubelet.cannotSetUpNetwork(pod, error));
}

export const START_UP: Scenario[] = [
  {
    name: "image-needs-credentials",
    about: "The image is private, and the pod has no pull secret.",
    root: ["image-auth"],
    mentions: ["ghcr\\.io", "pull.?secret"],
    stage: pullFails(
      'failed to resolve reference "ghcr.io/example/web:1.0": failed to authorize: failed to fetch anonymous token: unexpected status from GET request to https://ghcr.io/token?scope=repository%3Aexample%2Fweb%3Apull&service=ghcr.io: 401 Unauthorized',
      "ghcr.io/example/web:1.0",
    ),
  },
  {
    name: "image-private-or-absent",
    about: "Docker Hub does not say whether the repository is private or does not exist, so neither should we.",
    root: ["image-auth", "image-not-found"],
    mentions: ["exist", "private|credential|secret"],
    stage: pullFails(
      'failed to resolve reference "docker.io/library/ngnix:1.27": pull access denied, repository does not exist or may require authorization: server message: insufficient_scope: authorization failed',
      "docker.io/library/ngnix:1.27",
    ),
  },
  {
    name: "image-rate-limited",
    about: "Docker Hub limits anonymous pulls.",
    root: ["image-rate-limited"],
    mentions: ["rate"],
    stage: pullFails(
      "failed to copy: httpReadSeeker: failed open: unexpected status code https://registry-1.docker.io/v2/library/redis/manifests/sha256:a934cab79ac1cb364c8782b56cfec987c460ad74acc7b45143022d97bb09626a: 429 Too Many Requests - Server message: toomanyrequests: You have reached your unauthenticated pull rate limit. https://www.docker.com/increase-rate-limit",
      "docker.io/library/redis:7",
    ),
  },
  {
    name: "image-for-another-platform",
    about: "The image exists, but not for the node's architecture. The runtime's error ends in 'not found'.",
    root: ["image-platform"],
    mentions: ["arm64"],
    async stage(s) {
      await s.nodes.workers(1, { labels: { "kubernetes.io/arch": "arm64" } });
      return s.kubelet.cannotPull(await s.deploy("web"), "no match for platform in manifest: not found");
    },
  },
  {
    name: "image-name-invalid",
    about: "A template variable was left in the image's name.",
    root: ["image-not-found"],
    mentions: ["TAG", "invalid|not a valid"],
    stage: placed(
      (s, pod) => {
        const image = JSON.stringify(pod.spec.containers[0].image);
        const error = `Failed to apply default image tag ${image}: couldn't parse image name ${image}: invalid reference format`;
        return s.kubelet.cannotStart(pod, "InvalidImageName", error);
      },
      { image: "registry.example.com/web:$TAG" },
    ),
  },
  {
    name: "registry-certificate-untrusted",
    about: "The node does not trust the registry's certificate.",
    root: ["registry-unreachable"],
    mentions: ["certificate", "registry\\.example\\.com"],
    stage: pullFails(
      `${UNRESOLVED}: failed to do request: Head "https://registry.example.com/v2/web/manifests/1.0": tls: failed to verify certificate: x509: certificate signed by unknown authority`,
    ),
  },
  {
    name: "image-being-pulled",
    about: "A large image has been downloading for eight minutes.",
    minutes: 8,
    state: "progressing",
    root: [],
    mentions: ["pull"],
    stage: placed((s, pod) => s.kubelet.pull(pod)),
  },
  {
    name: "image-pull-never-ends",
    about: "The pull began 25 minutes ago, with no error and no end.",
    minutes: 25,
    root: ["registry-unreachable", "unknown"],
    mentions: ["pull"],
    stage: placed((s, pod) => s.kubelet.pull(pod)),
  },
  {
    name: "mount-warning-overtaken",
    about: "A Secret was missing at first. The kubelet has since gone on to pull the image, so that is history.",
    minutes: 4,
    state: "progressing",
    root: [],
    mentions: ["pull"],
    stage: placed(
      async (s, pod) => {
        const message = 'MountVolume.SetUp failed for volume "tls" : secret "web-tls" not found';
        await s.event(pod, "kubelet", "FailedMount", message, { onceAt: 120 });
        return s.kubelet.pull(pod, 180);
      },
      { volumes: [{ name: "tls", secret: { secretName: "web-tls" } }] },
    ),
  },
  {
    name: "events-of-an-earlier-pod",
    about: "An earlier db-0 could not get a network. Its successor has the same name, and is pulling its image.",
    minutes: 2,
    state: "progressing",
    root: [],
    mentions: ["pull"],
    async stage(s) {
      await s.nodes.workers(1);
      await s.workload("StatefulSet", "db");
      const [earlier] = await s.pods("db");
      await s.kubelet.cannotSetUpNetwork(earlier, 'plugin type="bridge" failed (add): failed to set bridge addr');
      await s.plane.remove(await s.plane.pathOf(earlier));
      const successor = await until("the next db-0", async () => {
        return (await s.pods("db")).find(({ metadata }) => metadata.uid !== earlier.metadata.uid);
      });
      return s.kubelet.pull(successor);
    },
  },
  {
    name: "sandbox-network-fails",
    about: "The network plugin cannot set up the pod's bridge.",
    root: ["sandbox-failed"],
    mentions: ["cni0"],
    stage: networkFails(
      'plugin type="flannel" failed (add): failed to delegate add: failed to set bridge addr: "cni0" already has an IP address different from 10.244.1.1/24',
    ),
  },
  {
    name: "pod-addresses-exhausted",
    about: "The node's range of pod addresses is used up.",
    root: ["pod-ip-exhausted"],
    mentions: ["address", "worker-1"],
    stage: networkFails(
      'plugin type="bridge" failed (add): failed to allocate for range 0: no IP addresses available in range set: 10.244.1.1-10.244.1.254',
    ),
  },
  {
    name: "subnet-addresses-exhausted",
    about: "The AWS network plugin has no address to give.",
    root: ["pod-ip-exhausted"],
    mentions: ["address"],
    stage: networkFails(
      'plugin type="aws-cni" name="aws-cni" failed (add): add cmd: failed to assign an IP address to container',
    ),
  },
  {
    name: "kubelet-rejects-a-pinned-pod",
    about: "The pod names its node and so skips the scheduler. The kubelet has no room for it.",
    root: ["kubelet-rejected", "insufficient-resources"],
    mentions: ["cpu", "reject"],
    async stage(s) {
      await s.nodes.workers(1);
      await s.running("batch", { requests: { cpu: "3500m" } });
      const pod = await s.barePod("debug", { nodeName: "worker-1", requests: { cpu: "1" } });
      const message = "Node didn't have enough resource: cpu, requested: 1000, used: 3500, capacity: 4000";
      return s.kubelet.reject(pod, "OutOfcpu", message);
    },
  },
  {
    name: "config-map-key-missing",
    about: "The ConfigMap exists, and lacks the key that a variable reads.",
    root: ["reference-missing"],
    mentions: ["DB_HOST", "settings"],
    stage: placed(
      (s, pod) =>
        s.kubelet.cannotStart(
          pod,
          "CreateContainerConfigError",
          "couldn't find key DB_HOST in ConfigMap default/settings",
        ),
      { container: { env: [{ name: "DB", valueFrom: { configMapKeyRef: { name: "settings", key: "DB_HOST" } } }] } },
    ),
  },
  {
    name: "init-container-just-started",
    about: "An init container has run for two minutes.",
    minutes: 2,
    state: "progressing",
    root: ["init-container-waiting"],
    mentions: ["migrate"],
    stage: placed((s, pod) => s.kubelet.initialize(pod), MIGRATING),
  },
  {
    name: "init-container-crashing",
    about: "The pod is still Pending, because its init container fails each time.",
    root: ["container-crashing"],
    mentions: ["migrate", "kubectl.*logs"],
    stage: placed((s, pod) => s.kubelet.crashInInit(pod), MIGRATING),
  },
  {
    name: "container-out-of-memory",
    about: "The pod is not Pending at all: it starts, and is killed at its memory limit.",
    state: "failing",
    root: ["container-crashing"],
    mentions: ["OOM|out of memory"],
    stage: placed((s, pod) => s.kubelet.crash(pod, 137, "OOMKilled"), { limits: { memory: "128Mi" } }),
  },
  {
    name: "nothing-explains-the-wait",
    about: "The containers have been creating for half an hour on a healthy node, and nothing says why.",
    minutes: 30,
    root: ["unknown"],
    mentions: ["worker-1"],
    stage: placed((s, pod) => s.kubelet.creating(pod)),
  },
];
