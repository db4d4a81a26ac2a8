import type { overview } from "../../api/types";
import { allQuotas, type Quota, quotaKey, quotasOf } from "../../parts/quota";
import { parseQuantity } from "../../text/amounts";

/** A cohort with all that is below it. The top of the tree has no name, and holds what has no cohort. */
export interface Branch {
  name: string;
  branches: Branch[];
  queues: overview.Queue[];
  /** The sums of the whole branch. What it borrows and lends is net of what its own queues lend each other. */
  totals: Quota[];
  running: number;
  waiting: number;
}

const unused = { used: 0, borrowed: 0, lent: 0, free: 0 };

function addUp(quotas: Quota[]): Quota[] {
  const totals = new Map<string, Quota>();
  for (const { flavor, resource, quota, used, borrowed, lent } of quotas) {
    const key = quotaKey({ flavor, resource });
    const total = totals.get(key) ?? { flavor, resource, quota: 0, ...unused };
    total.quota += quota;
    total.used += used;
    total.lent += lent - borrowed;
    totals.set(key, total);
  }
  return [...totals.values()].map((total) => ({
    ...total,
    borrowed: Math.max(total.used - total.quota, 0),
    lent: Math.max(Math.min(total.lent, total.quota - total.used), 0),
  }));
}

/** Arranges the cohorts and queues as a tree, with totals of a resource or of each queue's main ones. */
export function growTree({ cohorts = [], queues }: overview.Report, resource?: string): Branch {
  // What is one queue's main resource is added up over all that have it.
  const shown = new Set(queues.flatMap((queue) => quotasOf(queue, resource)).map(quotaKey));
  const placed = new Set<string>();
  const grow = (cohort: overview.Cohort): Branch => {
    placed.add(cohort.name);
    const branches = cohorts.filter((c) => (c.parent ?? "") === cohort.name && !placed.has(c.name)).map(grow);
    // A cycle of cohorts has no root, yet its queues must be shown.
    for (const stray of cohort.name === "" ? cohorts : []) {
      if (!placed.has(stray.name)) {
        branches.push(grow(stray));
      }
    }
    const members = queues.filter((queue) => (queue.cohort ?? "") === cohort.name);
    const below = [...branches.flatMap((branch) => branch.totals), ...members.flatMap(allQuotas)];
    const own = (cohort.quotas ?? []).map((pool) => ({ ...pool, quota: parseQuantity(pool.quota), ...unused }));
    const children = [...branches, ...members];
    return {
      name: cohort.name,
      branches,
      queues: members,
      totals: addUp([...below, ...own].filter((quota) => shown.has(quotaKey(quota)))),
      running: children.reduce((sum, child) => sum + child.running, 0),
      waiting: children.reduce((sum, child) => sum + child.waiting, 0),
    };
  };
  return grow({ name: "" });
}
