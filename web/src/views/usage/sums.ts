import Papa from "papaparse";
import type { history } from "../../api/types";
import { day } from "../../text/times";

export type Grouping = Exclude<history.Dimension, "day" | "localQueue">;

export const periods = ["30d", "7d", "90d", "month", "last-month"] as const;

/** Returns each day of a period, in UTC, as in 2026-03-31. */
export function daysOf(period: (typeof periods)[number], now: number): string[] {
  const today = now - (now % day);
  const month = (offset: number) => Date.UTC(new Date(now).getUTCFullYear(), new Date(now).getUTCMonth() + offset);
  const bounds: Record<typeof period, [number, number]> = {
    "7d": [today - 6 * day, today],
    "30d": [today - 29 * day, today],
    "90d": [today - 89 * day, today],
    month: [month(0), today],
    "last-month": [month(-1), month(0) - day],
  };
  const [first, last] = bounds[period];
  return Array.from({ length: (last - first) / day + 1 }, (_, i) =>
    new Date(first + i * day).toISOString().slice(0, 10),
  );
}

/** Hours, and the waits of the jobs that started. Seconds of waiting are summed, so that any mean can be had. */
export interface Sum {
  hours: number;
  own: number;
  borrowed: number;
  jobs: number;
  waited: number;
  longest: number;
}

/** Adds the rows up by a key of the caller's choice. */
export function sumBy<Key>(usage: history.Usage, keyOf: (row: history.Hours | history.Waits) => Key): Map<Key, Sum> {
  const sums = new Map<Key, Sum>();
  const sumOf = (row: history.Hours | history.Waits) => {
    const sum = sums.get(keyOf(row)) ?? { hours: 0, own: 0, borrowed: 0, jobs: 0, waited: 0, longest: 0 };
    sums.set(keyOf(row), sum);
    return sum;
  };
  for (const row of usage.hours) {
    const sum = sumOf(row);
    sum.hours += row.hours;
    sum.own += row.ownHours;
    sum.borrowed += row.borrowedHours;
  }
  for (const row of usage.waits) {
    const sum = sumOf(row);
    sum.jobs += row.jobs;
    sum.waited += row.seconds;
    sum.longest = Math.max(sum.longest, row.longestSeconds);
  }
  return sums;
}

/** Returns a row for each day and group. A name that a spreadsheet would take for a formula gets a "'" before it. */
export function toCSV(usage: history.Usage, by: Grouping, resource: string): string {
  // A day has a fixed length, so the two parts of the key can be told apart whatever the name is.
  const sums = sumBy(usage, (row) => `${row.day}${row[by] ?? ""}`);
  const data = [...sums]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([key, sum]) => [
      ...[key.slice(0, 10), key.slice(10), resource],
      ...[sum.hours, sum.own, sum.borrowed, sum.jobs, sum.waited, sum.longest],
    ]);
  const fields = [
    "day",
    by === "clusterQueue" ? "cluster_queue" : by,
    "resource",
    "hours",
    "own_hours",
    "borrowed_hours",
  ];
  fields.push("jobs", "wait_seconds", "longest_wait_seconds");
  // The library's own pattern misses a formula that has several lines, or a space before it.
  const text = Papa.unparse({ fields, data }, { escapeFormulae: /^(\s*[=+\-@]|[\t\r])/ });
  // Without the byte order mark, Excel does not read UTF-8.
  return `\uFEFF${text}\r\n`;
}
