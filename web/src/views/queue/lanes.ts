// The timeline's geometry. Each flavor has a lane, in which a job is a block as wide as its time and as high as its
// amount. So the room that is left, and the job that will take it, can be seen without reading.
import type { question } from "../../api/types";
import type { Quota } from "../../parts/quota";
import { byImportance, parseQuantity } from "../../text/amounts";
import { hour, minute } from "../../text/times";

/** A part of a lane's height, in the units of its resource. */
export interface Band {
  from: number;
  to: number;
}

export interface Block {
  key: string;
  span: question.Span;
  start: number;
  /** It is infinite for a job without a time limit. */
  end: number;
  /** The widest comes first. There are several if the room that the job takes is in pieces. */
  bands: Band[];
}

export interface Lane {
  flavor: string;
  resource: string;
  quota: number;
  /** The larger of the quota and the most that is ever held. */
  height: number;
  blocks: Block[];
}

const size = (band: Band) => band.to - band.from;

/** Returns the lowest free room of an amount: in one piece if that needs no more than `ceiling`, or else in several. */
function findRoom(taken: Band[], amount: number, ceiling: number): Band[] {
  // Amounts such as 0.1 do not add up exactly.
  const slack = amount * 1e-9;
  const gaps: Band[] = [];
  let top = 0;
  for (const band of taken.toSorted((a, b) => a.from - b.from)) {
    if (band.from > top + slack) {
      gaps.push({ from: top, to: band.from });
    }
    top = band.to;
  }
  const whole = [...gaps, { from: top, to: ceiling }].find((gap) => size(gap) + slack >= amount);
  if (whole) {
    return [{ from: whole.from, to: whole.from + amount }];
  }

  const pieces: Band[] = [];
  let left = amount;
  for (const gap of [...gaps, { from: top, to: Infinity }]) {
    if (left > slack) {
      pieces.push({ from: gap.from, to: Math.min(gap.to, gap.from + left) });
      left -= size(gap);
    }
  }
  return pieces.sort((a, b) => size(b) - size(a));
}

/** Adds the spans to a lane, so that no two blocks overlap and the lane is no higher than it must be. */
function fill(lane: Lane, spans: question.Span[], now: number): void {
  const blocks = spans.map((span): Block => {
    const { job, submitted } = span.entry;
    // An estimate that has passed is still to come, and a job that is past its limit still runs.
    const delay = span.type === "Running" ? 0 : Math.max(now - Date.parse(span.start), 0);
    const end = span.end ? Math.max(Date.parse(span.end) + delay, now) : Infinity;
    const key = job ? `${job.namespace}/${job.kind}/${job.name}` : submitted;
    return { key, span, start: Math.min(Date.parse(span.start) + delay, end), end, bands: [] };
  });
  // Running jobs that end last go at the bottom, so that room opens from the top, in one piece.
  const turn = (block: Block) => (block.span.type === "Running" ? -Infinity : block.start);
  blocks.sort((a, b) => turn(a) - turn(b) || b.end - a.end || a.key.localeCompare(b.key));

  const seen = new Map<string, number>();
  for (const block of blocks) {
    const taken = lane.blocks.filter((other) => other.end > turn(block)).flatMap((other) => other.bands);
    block.bands = findRoom(taken, parseQuantity(block.span.entry.requests?.[lane.resource]), lane.height);
    lane.height = Math.max(lane.height, ...block.bands.map((band) => band.to));
    // A Deployment has a span for each pod, and jobs without names may have been submitted in one second.
    const copy = (seen.get(block.key) ?? 0) + 1;
    seen.set(block.key, copy);
    lane.blocks.push({ ...block, key: `${block.key} ${copy}` });
  }
}

/**
 * Draws each span that starts before `until` in the lane of its most important resource. `omitted` counts those that
 * ask for nothing that has a quota.
 */
export function layOut(spans: question.Span[], quotas: Quota[], now: number, until: number) {
  const order = byImportance(quotas.map((quota) => quota.resource));
  const ranked = quotas.toSorted((a, b) => order.indexOf(a.resource) - order.indexOf(b.resource));
  const homeOf = ({ flavors, requests }: question.Entry) =>
    ranked.find(
      ({ flavor, resource }) => (flavors?.includes(flavor) ?? true) && parseQuantity(requests?.[resource]) > 0,
    );
  const placed = spans
    .filter((span) => Date.parse(span.start) < until)
    .map((span) => ({ span, home: homeOf(span.entry) }));
  const spansOf = (quota?: Quota) => placed.filter(({ home }) => home === quota).map(({ span }) => span);
  const lanes = ranked.flatMap((quota) => {
    const lane: Lane = { ...quota, height: quota.quota, blocks: [] };
    fill(lane, spansOf(quota), now);
    return lane.blocks.length > 0 ? [lane] : [];
  });
  return { lanes, omitted: spansOf(undefined).length };
}

const horizons = [
  ...[2, 5, 10, 15, 20, 30, 45].map((minutes) => minutes * minute),
  ...[1, 2, 3, 4, 6, 9, 12, 18, 24, 36, 48, 72, 168].map((hours) => hours * hour),
];

/** Returns how far ahead to look to see the running jobs end and the next few run. It is one of few, and so steady. */
export function fittingHorizon(spans: question.Span[], now: number): number {
  const next = spans.filter((span) => span.type !== "Running").slice(0, 12);
  const running = spans.filter((span) => span.type === "Running");
  const ends = [...running, ...next].map((span) => Date.parse(span.end ?? span.start) - now).sort((a, b) => a - b);
  // One job of a week must not squeeze all the others.
  const most = ends[Math.ceil(ends.length * 0.9) - 1] ?? 0;
  const booked = next.filter((span) => span.type === "Booked").map((span) => Date.parse(span.end ?? span.start) - now);
  const needed = Math.max(most, ...booked.map((end) => Math.min(end, 2 * most)));
  return needed <= 0 ? hour : (horizons.find((horizon) => horizon >= needed) ?? 168 * hour);
}
