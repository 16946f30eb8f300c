import type { FilterName } from "../../src/scheduler/blockers.js";
import { DEFAULT_FILTERS } from "../../src/scheduler/default-filters.js";

export const FILTER_NAMES = Object.keys(DEFAULT_FILTERS) as FilterName[];

/** The name of the scheduler profile that runs this filter and no other. */
export function profileFor(filter: FilterName): string {
  return `only-${filter.toLowerCase()}`;
}

/** How the extender starts its reason for turning down a node that passed every filter. */
export const FITS = "fits ";
