import { approvalsFeature } from "../jobs/approvals/feature.js";
import type { Feature, Platform } from "./feature.js";

export const FEATURES: readonly ((platform: Platform) => Feature)[] = [approvalsFeature];
