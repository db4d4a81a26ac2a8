// Made-up answers, for the states that a small cluster does not get into: crowds, workers, months of usage.
import type { Topics } from "../src/api/client";
import type { history, overview, question } from "../src/api/types";
import { day, hour } from "../src/text/times";

export type Answers = { [T in keyof Topics]: (query: Topics[T]["query"]) => Topics[T]["answer"] };

const gpu = "nvidia.com/gpu";
const start = Date.now();
const at = (hours: number) => new Date(start + hours * hour).toISOString();
const times = <T>(n: number, make: (i: number) => T) => Array.from({ length: n }, (_, i) => make(i));
const pick = <T>(list: T[], i: number) => list[i % list.length] as T;
const needs = (gpus: number) => ({ [gpu]: `${gpus}`, cpu: `${gpus * 4}`, memory: `${gpus * 32}Gi` });

export const markup = `<img src=x onerror="document.title='owned'">`;
const names = [
  "pretrain",
  "finetune",
  "sweep",
  "evaluate",
  "distil",
  "a-job-whose-name-goes-on-for-sixty-three-characters",
];
const users = ["researcher-1", "researcher-2", "system:serviceaccounts:vision", markup, "=1+1"];
const teams = ["vision", "language", "speech", "robotics"];
const teamName = (i: number) => teams[i] ?? `team-${i}`;

function usage(flavor: string, quota: number, used: number, lent = 0): overview.Usage {
  const [borrowed, free] = [Math.max(used - quota, 0), Math.max(quota - used - lent, 0)];
  return {
    flavor,
    resource: gpu,
    quota: `${quota}`,
    used: `${used}`,
    borrowed: `${borrowed}`,
    lent: `${lent}`,
    free: `${free}`,
  };
}

function summary(i: number): overview.Queue {
  const waiting = pick([300, 12, 0, 3], i);
  return {
    kind: "ClusterQueue",
    name: teamName(i),
    cohort: i < 3 ? "research" : i === 3 ? "lab" : `division-${i % 5}`,
    inactive: i === 5 ? "its ResourceFlavor b200 does not exist" : undefined,
    running: pick([9, 6, 2, 4], i),
    waiting,
    ...(waiting > 0 && { demand: needs(waiting * 4), oldest: at(-2.4 / (i + 1)) }),
    usage: [
      pick([usage("h100", 32, 40), usage("h100", 32, 32), usage("h100", 16, 4, 8), usage("h100", 8, 6)], i),
      pick([usage("a100", 16, 14), usage("a100", 8, 4, 4), usage("a100", 8, 12), usage("a100", 0, 0)], i),
      { flavor: "h100", resource: "memory", quota: "2Ti", used: "1280Gi" },
    ],
  };
}

function entry(i: number, gpus: number, flavor: string, place?: number): question.Entry {
  const job = {
    kind: "Job",
    namespace: "vision",
    name: `${pick(names, i)}-${i}`,
    user: pick(users, i),
    mine: i % 5 === 0,
  };
  return {
    job: i % 7 === 6 ? undefined : job,
    state: place ? "Waiting" : "Running",
    reason: place === 1 ? "Booked" : place ? "InsufficientQuota" : undefined,
    ...{ requests: needs(gpus), gpus, flavors: [flavor], priority: 0, place, submitted: at(-2) },
    estimatedStart: place && place < 9 ? at(place) : undefined,
  };
}

// Each is a flavor, GPUs, a start and an end.
const plan: [question.SpanType, string, number, number, number?][] = [
  ["Running", "h100", 16, -5, 3],
  ["Running", "h100", 8, -0.7, 2.5],
  ["Running", "h100", 8, -1, 1],
  ["Running", "h100", 4, -0.3, 1.5],
  ["Running", "h100", 4, -0.5, 0.6],
  ["Running", "a100", 8, -3, 4],
  ["Running", "a100", 4, -0.4, 2],
  ["Running", "a100", 2, -9],
  ["Estimated", "h100", 4, 0.6, 2.6],
  ["Estimated", "h100", 8, 1, 3],
  ["Estimated", "a100", 4, 2, 5],
  ["Booked", "h100", 32, 3, 5.5],
  ["Estimated", "h100", 8, 3, 4],
  ["Estimated", "a100", 8, 4, 9],
  ["Estimated", "h100", 16, 5.5, 8],
];

function row(i: number): question.Job {
  const state = pick<question.State>(["Running", "Running", "Waiting", "Waiting", "Held", "NeverFits"], i);
  return {
    ...{ apiVersion: "batch/v1", kind: pick(["Job", "RayJob", "PyTorchJob"], i), namespace: "vision" },
    ...{ name: i === 4 ? markup : `${pick(names, i)}-${i}`, user: pick(users, i < 3 ? 0 : i), mine: i < 3, state },
    ...{ localQueue: "main", clusterQueue: "vision", requests: needs(8), gpus: 8, priority: 100, submitted: at(-2) },
    timeLimitSeconds: 4 * 3600,
    ...(state === "Running" && { started: at(-1), deadline: at(1 + i), flavors: ["h100"], cluster: "east" }),
    ...(state === "Waiting" && { place: i, estimatedStart: at(i), reason: "InsufficientQuota" }),
    ...(i === 3 && { array: { size: 300, states: { Running: 4, Waiting: 296 }, nextPlace: 3, nextStart: at(3) } }),
  };
}

function record(i: number): history.Job {
  const run = { clusterQueue: "vision", flavors: ["h100"], cluster: "east" };
  const preemptor = { clusterQueue: "language", kind: "Job", namespace: "language", name: "pretrain", user: markup };
  return {
    ...{ uid: `uid-${i}`, apiVersion: "batch/v1", kind: "Job", namespace: "vision", name: `${pick(names, i)}-${i}` },
    ...{ user: pick(users, i), localQueue: "main", clusterQueue: "vision", priority: 0, pods: 2, requests: needs(8) },
    ...{
      flavors: ["h100"],
      submitted: at(-9),
      started: at(-8),
      ended: at(-1 - i),
      waitSeconds: 3600,
      runSeconds: 21_600,
    },
    outcome: pick<history.Outcome>(["Succeeded", "Succeeded", "Failed", "Cancelled", "TimedOut"], i),
    runCount: 2,
    runs: [
      { ...run, reserved: at(-8), started: at(-8), ended: at(-5), reason: "Preempted", preemptor },
      { ...run, reserved: at(-4), started: at(-4), ended: at(-1) },
    ],
  };
}

/** A cluster of that many queues. */
export function busy(queues: number): Answers {
  const time = at(0);
  return {
    self: () => ({
      name: "researcher-1",
      allNamespaces: true,
      allQueues: true,
      namespaces: [],
      history: true,
      version: "v0.2.0",
    }),
    cluster: () => ({
      time,
      hiddenQueues: 0,
      overview: {
        cohorts: [
          { name: "lab" },
          { name: "research", parent: "lab" },
          ...times(queues > 4 ? 5 : 0, (i) => ({ name: `division-${i}` })),
        ],
        queues: times(queues, summary),
      },
      findings: [
        {
          severity: "warning",
          rule: "no-reclaim",
          object: "ClusterQueue speech",
          message: "it lends its quota, and cannot take it back",
        },
        {
          severity: "error",
          rule: "never-fits",
          object: "Job vision/huge",
          message: `it needs 128 ${gpu}, and ${markup}`,
        },
      ],
    }),
    workers: () => ({
      time,
      workers: (["Connected", "Connected", "Disconnected"] as const).map((health, i) => ({
        ...{ name: pick(["east", "west", "north"], i), health, configs: [], running: 7 - i, offered: i, lacks: [] },
        lastContact: at(health === "Connected" ? 0 : -0.1),
        ...(health === "Disconnected" && { message: "the connection was refused", lostAt: at(0.15) }),
        room: [{ flavor: "h100", resource: gpu, quota: "32", used: `${28 - 8 * i}`, free: `${4 + 8 * i}` }],
      })),
    }),
    queue: () => ({
      time,
      summary: summary(0),
      message: "its jobs wait for quota, and the first is booked",
      strategy: "Backfill",
      policy: { backfill: { expressLimit: "1h0m0s" }, maxTimeLimit: "72h0m0s", users: { fairShare: {} } },
      budgets: [
        {
          resource: gpu,
          flavor: "h100",
          hours: 20_000,
          used: 13_400,
          period: "Month",
          renews: at(200),
          hold: true,
          message: "",
        },
      ],
      borrowers: [{ clusterQueue: "speech", flavor: "a100", resource: gpu, borrowed: "4" }],
      users: users.map((name, i) => ({
        name,
        mine: i === 0,
        running: i,
        waiting: 60,
        held: needs(2 + 4 * i),
        share: i / 9,
        weight: 1,
      })),
      holders: [],
      line: times(50, (i) => entry(i, 8, "h100", i + 1)),
      timeline: plan.map(([type, flavor, gpus, from, to], i) => ({
        type,
        entry: entry(i, gpus, flavor),
        start: at(from),
        end: to === undefined ? undefined : at(to),
      })),
      timelineOmits: 293,
    }),
    jobs: () => ({
      time,
      jobs: times(50, row),
      total: 30_000,
      states: { Running: 412, Waiting: 29_585, NeverFits: 3 },
    }),
    job: () => ({
      ...{ time, job: row(2), may: { submit: true, hold: true, cancel: true }, itemized: true, podCount: 1 },
      pods: [{ name: "sweep-2-x7k2p", phase: "Pending" }],
      explanation: {
        job: { kind: "Job", namespace: "vision", name: "sweep-2" },
        verdict: "Waiting",
        podSets: [{ name: "main", count: 2, requests: needs(4) }],
        flavors: [
          {
            name: "h100",
            message: `4 ${gpu} free, 4 short. vision uses 40 of its 32; it cannot preempt the 5 running jobs of equal or higher priority`,
          },
          { name: "a100", message: "excluded: it has gpu=a100, and the job's nodeSelector wants h100" },
        ],
        start: { message: "estimated in 2h, if the other jobs run to their time limits and no new one goes first" },
        suggestions: ["with at most 1 pod", "without the nodeSelector"].map((message) => ({
          change: "",
          preempts: 0,
          message,
        })),
        history: [
          { time: at(-2), type: "Queued", message: "Queued in main" },
          { time: at(-1.5), type: "Admitted", message: "Admitted by ClusterQueue vision" },
          { time: at(-0.5), type: "Evicted", message: `Evicted: preempted by ${markup}` },
        ],
      },
    }),
    choices: () => ({ uid: "uid", allowed: ["hold", "cancel"] }),
    history: ({ uid }) => ({ jobs: times(uid ? 1 : 50, record), total: 1200 }),
    usage: ({ until, by }) => {
      const dimension = by?.[1] ?? "clusterQueue";
      const groups = dimension === "user" ? users : times(queues, teamName);
      const cells = groups.flatMap((name, g) =>
        times(30, (d) => ({
          group: { day: new Date(Date.parse(until) - d * day).toISOString().slice(0, 10), [dimension]: name },
          size: (900 / (g + 1)) * (d % 7 < 2 ? 0.6 : 1) * (1 + Math.sin(d * (g + 1)) / 4),
        })),
      );
      return {
        hours: cells.map(({ group, size }) => ({
          ...group,
          resource: gpu,
          hours: size,
          ownHours: size * 0.9,
          borrowedHours: size * 0.1,
        })),
        waits: cells.map(({ group, size }) => ({
          ...group,
          jobs: 40,
          seconds: Math.round(size * 200),
          longestSeconds: 21_000,
        })),
      };
    },
  };
}

/** A cluster in which Allot has just been installed. */
export const empty: Answers = {
  ...busy(0),
  cluster: () => ({ time: at(0), hiddenQueues: 0, overview: { queues: [] } }),
  workers: () => ({ time: at(0), workers: [] }),
  queue: () => ({
    ...{ time: at(0), message: "no job waits", strategy: "BestEffortFIFO" },
    summary: { kind: "ClusterQueue", name: "vision", running: 0, waiting: 0, usage: [usage("h100", 32, 0)] },
    ...{ budgets: [], borrowers: [], users: [], holders: [], line: [] },
  }),
  jobs: () => ({ time: at(0), jobs: [], total: 0, states: {} }),
  history: () => ({ jobs: [], total: 0 }),
  usage: () => ({ hours: [], waits: [] }),
};
