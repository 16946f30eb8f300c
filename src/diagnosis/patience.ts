/** How long, in milliseconds, a wait counts as progress while something is working on it. */
export interface Patience {
  /** A node that an autoscaler is adding, or an image that is being pulled. */
  readonly slow: number;
  /** A gate, a queue, preemption, a volume being provisioned, an init container, or the scheduler's next try. */
  readonly quick: number;
}

export const DEFAULT_PATIENCE: Patience = { slow: 15 * 60_000, quick: 5 * 60_000 };
