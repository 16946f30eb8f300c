import { MultiMap } from "../../snapshot/multi-map.js";
import type { Labels, Selector } from "../../snapshot/selector.js";

/**
 * Narrows items to those that a node might reach, so that a local volume on every node does not cost nodes times
 * volumes. An item is reachable through any of its selectors; with undefined, from everywhere.
 */
export function indexByTopology<Item>(
  items: readonly Item[],
  selectorsOf: (item: Item) => readonly Selector[] | undefined,
): (labels: Labels) => Item[] {
  const anywhere: Item[] = [];
  const byLabel = new Map<string, MultiMap<string, Item>>();
  for (const item of items) {
    const anchors = selectorsOf(item)?.map((selector) => selector.find(({ operator }) => operator === "In"));
    if (!anchors?.every((anchor) => anchor !== undefined)) {
      anywhere.push(item);
      continue;
    }
    for (const { key, values } of anchors) {
      const byValue = byLabel.get(key) ?? new MultiMap<string, Item>();
      for (const value of values) byValue.mark(value, item, true);
      byLabel.set(key, byValue);
    }
  }
  return (labels) =>
    anywhere.concat(...Array.from(byLabel, ([key, byValue]) => [...byValue.get(labels.get(key) ?? "")]));
}
