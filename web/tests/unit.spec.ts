// The page's arithmetic. These need no browser: npx playwright test unit
import { expect, test } from "@playwright/test";
import type { overview, question } from "../src/api/types";
import { amounts, ordinal, parseQuantity } from "../src/text/amounts";
import { duration, goDuration, hour, minute } from "../src/text/times";
import { growTree } from "../src/views/cluster/tree";
import { layOut } from "../src/views/queue/lanes";
import { daysOf, toCSV } from "../src/views/usage/sums";

const gpu = "nvidia.com/gpu";

test("reads every form of quantity", () => {
  const forms = ["8", "500m", "2k", "1536Mi", "12e6", "1E", undefined];
  expect(forms.map(parseQuantity)).toEqual([8, 0.5, 2000, 1.5 * 2 ** 30, 12e6, 1e18, 0]);
  expect(amounts({ memory: "1536Mi", cpu: "250m", pods: "0", [gpu]: "1" })).toEqual([
    "1 GPU",
    "0.25 CPUs",
    "1.5 GiB memory",
  ]);
});

test("writes places and durations", () => {
  expect([1, 2, 3, 11, 22, 1013].map(ordinal)).toEqual(["1st", "2nd", "3rd", "11th", "22nd", "1,013th"]);
  expect([-5, 61_000, 59.9 * minute, 49 * hour].map(duration)).toEqual(["0s", "1m 1s", "59m", "2d 1h"]);
  expect(["4h0m0s", "1h30m0s", "10m0s", "30s"].map(goDuration)).toEqual(["4h", "1h30m", "10m", "30s"]);
});

test("a period has whole days in UTC", () => {
  const bounds = (days: string[]) => [days[0], days.at(-1), days.length];
  const now = Date.parse("2028-03-01T00:30:00Z");
  expect(bounds(daysOf("last-month", now))).toEqual(["2028-02-01", "2028-02-29", 29]);
  expect(bounds(daysOf("month", now))).toEqual(["2028-03-01", "2028-03-01", 1]);
  expect(bounds(daysOf("7d", now))).toEqual(["2028-02-24", "2028-03-01", 7]);
});

test("no name in the CSV is a formula", () => {
  const cell = (user: string) => {
    const hours = [{ day: "2026-03-01", user, resource: gpu, hours: 3, ownHours: 2, borrowedHours: 1 }];
    return toCSV({ hours, waits: [] }, "user", gpu).match(/2026-03-01,(.*),nvidia.com\/gpu,3,2,1,0,0,0\r\n$/s)?.[1];
  };
  for (const name of ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t1", "=1\n+2"]) {
    expect(cell(name)).toBe(`"'${name}"`);
  }
  expect(cell('a,"b"')).toBe('"a,""b"""');
});

test("a cohort's totals count its own quota, and a cycle hides no queue", () => {
  const queue = (name: string, cohort: string, usage: Partial<overview.Usage>): overview.Queue => ({
    ...{ kind: "ClusterQueue", name, cohort, running: 1, waiting: 2 },
    usage: [{ flavor: "h100", resource: gpu, quota: "8", used: "0", ...usage }],
  });
  const tree = growTree({
    cohorts: [
      { name: "a", parent: "b", quotas: [{ flavor: "h100", resource: gpu, quota: "4" }] },
      { name: "b", parent: "a" },
    ],
    queues: [queue("x", "a", { used: "14", borrowed: "6" }), queue("y", "b", { lent: "2" })],
  });
  expect(tree).toMatchObject({ running: 2, waiting: 4, totals: [{ quota: 20, used: 14, borrowed: 0, lent: 0 }] });
});

test("the timeline's blocks have their jobs' sizes, never overlap, and need no more than the peak", () => {
  let seed = 1;
  const random = (below: number) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed % below;
  };
  const time = (hours: number) => new Date(hours * hour).toISOString();
  const quota = { flavor: "h100", resource: gpu, quota: 16, used: 0, borrowed: 0, lent: 0, free: 0 };
  for (let round = 0; round < 40; round++) {
    const spans = Array.from({ length: 20 }, (_, i): question.Span => {
      const [start, gpus] = [i < 4 ? random(10) : 10 + random(10), 1 + random(8)];
      const entry = { requests: { [gpu]: `${gpus}` }, gpus, flavors: ["h100"], priority: 0, submitted: time(0) };
      const end = random(9) === 0 ? undefined : time(Math.max(start, 10) + 1 + random(5));
      return { type: i < 4 ? "Running" : "Estimated", entry: { ...entry, state: "Waiting" }, start: time(start), end };
    });
    const { blocks = [], height } = layOut(spans, [quota], 10 * hour, 99 * hour).lanes[0] ?? {};
    expect(new Set(blocks.map((block) => block.key)).size).toBe(spans.length);
    const sizes = blocks.map((block) => block.bands.reduce((sum, band) => sum + band.to - band.from, 0));
    expect(sizes).toEqual(blocks.map((block) => block.span.entry.gpus));

    const held = blocks.map(({ start }) =>
      blocks
        .filter((block) => block.start <= start && start < block.end)
        .flatMap((block) => block.bands)
        .flatMap(({ from, to }) => Array.from({ length: to - from }, (_, i) => from + i)),
    );
    expect(held.filter((units) => new Set(units).size < units.length)).toEqual([]);
    expect(height).toBe(Math.max(quota.quota, ...held.map((units) => units.length)));
  }
});
