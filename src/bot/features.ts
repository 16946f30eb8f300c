import { alertsFeature } from "../jobs/alerts/feature.js";
import { approvalsFeature } from "../jobs/approvals/feature.js";
import { questionsFeature } from "../jobs/questions/feature.js";
import { finderFeature } from "../slack/finder/feature.js";
import type { Feature, Platform } from "./feature.js";

export const FEATURES: readonly ((platform: Platform) => Feature)[] = [
  questionsFeature,
  approvalsFeature,
  alertsFeature,
  finderFeature,
];
