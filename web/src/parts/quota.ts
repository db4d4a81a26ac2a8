import type { overview } from "../api/types";
import { byImportance, isAccelerator, parseQuantity } from "../text/amounts";

/** How one resource of one flavor is used. `free` includes what can be borrowed. */
export interface Quota {
  flavor: string;
  resource: string;
  quota: number;
  used: number;
  borrowed: number;
  lent: number;
  free: number;
}

/** Returns all that a queue has, uses or could borrow. */
export function allQuotas(queue: overview.Queue): Quota[] {
  return (queue.usage ?? [])
    .map((usage) => ({
      flavor: usage.flavor,
      resource: usage.resource,
      quota: parseQuantity(usage.quota),
      used: parseQuantity(usage.used),
      borrowed: parseQuantity(usage.borrowed),
      lent: parseQuantity(usage.lent),
      free: parseQuantity(usage.free),
    }))
    .filter(({ quota, used, free }) => quota + used + free > 0);
}

/** Returns a queue's quotas of a resource. Without one, those of its accelerators, or else of what matters most. */
export function quotasOf(queue: overview.Queue, resource?: string): Quota[] {
  const all = allQuotas(queue);
  const chosen = resource ?? byImportance(all.map((quota) => quota.resource))[0];
  return all.filter((quota) => quota.resource === chosen || (!resource && isAccelerator(quota.resource)));
}

export const quotaKey = ({ flavor, resource }: { flavor: string; resource: string }) => `${flavor} ${resource}`;

/** The parts of a quota's bar. */
export function meterParts({ quota, used, borrowed, lent }: Quota) {
  const own = used - borrowed;
  return { own, borrowed, lent, idle: quota - own - lent };
}

export const meterLegend = { own: "Used", borrowed: "Borrowed", lent: "Lent", idle: "Idle" };
