import type { history, question } from "../../api/types";
import type { Settings } from "../../parts/addresses";
import { type Order, pageSize } from "../../parts/controls";

/** The states of each tab. The last one's jobs come from the history, if there is one. */
export const tabs = {
  active: ["Running", "Starting", "Stopping", "Waiting", "Held", "Blocked", "NeverFits", "TimedOut"],
  running: ["Running", "Starting", "Stopping"],
  waiting: ["Waiting", "Held"],
  stuck: ["Blocked", "NeverFits", "TimedOut"],
  ended: ["Succeeded", "Failed"],
} satisfies Record<string, question.State[]>;

export const tabNames = ["active", "running", "waiting", "stuck", "ended"] as const;
export const outcomes = ["", "Succeeded", "Failed", "TimedOut", "Cancelled"] as const;

/** The settings that narrow the list, beside its tab. */
export const filterNames = ["search", "mine", "queue", "namespace", "user", "array", "outcome"];

export function pageOf(settings: Settings): number {
  const page = Number(settings.get("page"));
  return Number.isSafeInteger(page) && page > 1 ? page : 1;
}

/** Reads an order from the address, where "-name" is by falling name. Keys in `falling` start out so. */
function orderOf<Key extends string>(settings: Settings, keys: [Key, ...Key[]], falling: Key[]): Order<Key> {
  const written = settings.get("sort") ?? "";
  const named = keys.find((key) => key === written.replace(/^-/, ""));
  const key = named ?? keys[0];
  const descending = named ? written.startsWith("-") : falling.includes(key);
  const change = (next: Key) => {
    const falls = next === key ? !descending : falling.includes(next);
    settings.set({ sort: falls ? `-${next}` : next, page: undefined });
  };
  return { key, descending, change };
}

export const liveOrder = (settings: Settings) =>
  orderOf<question.Sort>(
    settings,
    ["queue", "name", "user", "priority", "gpus", "submitted"],
    ["priority", "gpus", "submitted"],
  );

export const endedOrder = (settings: Settings) =>
  orderOf<history.SortKey>(
    settings,
    ["ended", "name", "user", "outcome", "wait", "runTime"],
    ["ended", "wait", "runTime"],
  );

function common(settings: Settings) {
  const user = settings.get("user");
  return {
    namespace: settings.get("namespace"),
    name: settings.get("array"),
    user,
    mine: !user && settings.get("mine") === "true",
    limit: pageSize,
    offset: (pageOf(settings) - 1) * pageSize,
  };
}

export function liveQuery(settings: Settings): question.JobsQuery {
  const { key, descending } = liveOrder(settings);
  return {
    ...common(settings),
    states: tabs[settings.oneOf("show", tabNames)],
    text: settings.get("search"),
    queue: settings.get("queue"),
    elements: settings.get("array") !== undefined,
    mineFirst: key === "queue",
    sort: key,
    descending,
  };
}

export function endedQuery(settings: Settings): history.JobsQuery {
  const { key, descending } = endedOrder(settings);
  const outcome = settings.oneOf("outcome", outcomes);
  return {
    ...common(settings),
    outcomes: outcome ? [outcome] : undefined,
    search: settings.get("search"),
    clusterQueue: settings.get("queue"),
    // Only its runs say which cluster a job was sent to.
    runs: true,
    sort: key,
    ascending: !descending,
  };
}
