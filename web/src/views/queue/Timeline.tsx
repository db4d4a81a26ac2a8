import { scaleTime } from "d3-scale";
import { CalendarClock } from "lucide-react";
import { type CSSProperties, type KeyboardEvent, useState } from "react";
import { Link } from "wouter";
import type { question } from "../../api/types";
import { jobAddress, useSettings } from "../../parts/addresses";
import { Segments } from "../../parts/controls";
import { Card, Legend } from "../../parts/layout";
import { allQuotas, quotaKey } from "../../parts/quota";
import { Empty } from "../../parts/states";
import { amount, amountOf, amounts, count, parseQuantity, resourceName } from "../../text/amounts";
import { clock, date, day, exactClock, hour, minute, moment } from "../../text/times";
import { userName } from "../../text/words";
import { type Block, fittingHorizon, type Lane, layOut } from "./lanes";

const zooms = { fit: 0, "1h": hour, "6h": 6 * hour, "24h": day, "7d": 7 * day };
const zoomNames = ["fit", "1h", "6h", "24h", "7d"] as const;
const kinds = { running: "Running", reserved: "Reserved", booked: "Booked", estimated: "Estimated" };

/** The part of the width that shows the past. */
const past = 0.16;

/** Gives a time's place across the plot, from 0 to 100. */
type Across = (time: number) => number;

export function Timeline({ queue, now }: { queue: question.Queue; now: number }) {
  const settings = useSettings();
  const zoom = settings.oneOf("zoom", zoomNames);
  const spans = queue.timeline ?? [];
  const horizon = zooms[zoom] || fittingHorizon(spans, now);
  const scale = scaleTime([now - (horizon * past) / (1 - past), now + horizon], [0, 100]).clamp(true);
  const across: Across = (time) => scale(Math.min(time, now + horizon));
  const { lanes, omitted } = layOut(spans, allQuotas(queue.summary), now, now + horizon);
  const ticks = scale.ticks(7).map(Number);
  const later = spans.filter((span) => Date.parse(span.start) >= now + horizon).length;
  const missing = later + omitted + (queue.timelineOmits ?? 0);

  const controls = (
    <Segments
      label="How far ahead"
      value={zoom}
      choices={zoomNames.map((value) => ({ value, name: value === "fit" ? "Fit" : value }))}
      onChange={(value) => settings.set({ zoom: value === "fit" ? undefined : value }, true)}
    />
  );
  if (lanes.length === 0) {
    return (
      <Card title="Timeline" aside={spans.length > 0 && controls}>
        <Empty icon={CalendarClock} title="Nothing runs or is expected to start">
          <p>Running jobs, bookings and estimated starts are drawn here.</p>
        </Empty>
      </Card>
    );
  }
  return (
    <Card title="Timeline" aside={controls}>
      <div className="timeline">
        <div className="axis" aria-hidden="true">
          <b style={{ left: `${past * 100}%` }}>Now</b>
          {ticks
            .filter((tick) => Math.abs(across(tick) - past * 100) > 6 && Math.abs(across(tick) - 50) < 47)
            .map((tick) => (
              <span key={tick} style={{ left: `${across(tick)}%` }}>
                {tickName(tick)}
              </span>
            ))}
        </div>
        {lanes.map((lane) => (
          <LanePlot key={quotaKey(lane)} lane={lane} alone={lanes.length === 1} {...{ across, ticks, now }} />
        ))}
      </div>
      <div className="card-foot">
        <Legend of={{ ...kinds, yours: "Yours" }} />
        <p>
          {missing > 0 && `${count(missing, "more job")} will start later, or at no known time. `}
          Estimates assume that every job runs to its time limit.
        </p>
      </div>
    </Card>
  );
}

function tickName(tick: number): string {
  if (tick % minute !== 0) {
    return exactClock(tick);
  }
  return clock(tick) === "00:00" ? date(tick) : clock(tick);
}

interface LaneProps {
  lane: Lane;
  alone: boolean;
  across: Across;
  ticks: number[];
  now: number;
}

function LanePlot({ lane, alone, across, ticks, now }: LaneProps) {
  const [pointed, setPointed] = useState<string>();
  const up = (value: number) => (100 * value) / lane.height;
  const shown = lane.blocks.find((block) => block.key === pointed);
  const firstLink = lane.blocks.find((block) => block.span.entry.job);
  const pixels = Math.min(Math.max(lane.blocks.length * 26, 96), alone ? 300 : 230);

  return (
    <div className="lane">
      <div className="lane-name">
        <strong>{lane.flavor}</strong>
        <span className="muted">{resourceName(lane.resource)}</span>
      </div>
      <fieldset
        className="plot"
        aria-label={`Jobs in ${lane.flavor}. The arrow keys move between them.`}
        style={{ height: pixels }}
        onKeyDown={(event) => (event.key === "Escape" ? setPointed(undefined) : moveFocus(event))}
      >
        <span className="past" style={{ width: `${across(now)}%` }} />
        {ticks.map((tick) => (
          <span key={tick} className="tick" style={{ left: `${across(tick)}%` }} />
        ))}
        {lane.quota > 0 && (
          <span className="quota-mark" style={{ bottom: `${up(lane.quota)}%` }}>
            <span title={`The queue's own quota is ${amountOf(lane.resource, lane.quota)}. What is above is borrowed.`}>
              quota <b>{amount(lane.resource, lane.quota)}</b>
            </span>
          </span>
        )}
        {lane.blocks.map((block) => (
          <BlockShape
            key={block.key}
            {...{ block, across, up, now }}
            resource={lane.resource}
            pointed={block === shown}
            tabStop={block === firstLink}
            onPoint={(on) => setPointed(on ? block.key : undefined)}
          />
        ))}
        <span className="now" style={{ left: `${across(now)}%` }} />
        {shown && <Tip block={shown} {...{ across, up, now }} />}
      </fieldset>
    </div>
  );
}

/** A lane is one stop for the Tab key, however many jobs it has. */
function moveFocus(event: KeyboardEvent<HTMLElement>): void {
  const step = { ArrowRight: 1, ArrowUp: 1, ArrowLeft: -1, ArrowDown: -1 }[event.key];
  if (step) {
    event.preventDefault();
    const links = [...event.currentTarget.querySelectorAll("a")];
    links[links.indexOf(event.target as HTMLAnchorElement) + step]?.focus();
  }
}

interface BlockProps {
  block: Block;
  across: Across;
  up: (value: number) => number;
  now: number;
}

function kindOf({ type, entry }: question.Span): keyof typeof kinds {
  if (type === "Running") {
    return entry.state === "Starting" ? "reserved" : "running";
  }
  return type === "Booked" ? "booked" : "estimated";
}

function describe({ span }: Block, now: number): string[] {
  const { job, requests } = span.entry;
  const end = span.end ? `until ${moment(span.end, now)}` : "with no time limit";
  return [
    job?.name ?? "A job in another namespace",
    [job && userName(job.user), amounts(requests)[0]].filter(Boolean).join(" · "),
    `${kinds[kindOf(span)]} from ${moment(span.start, now)} ${end}`,
  ];
}

interface ShapeProps extends BlockProps {
  resource: string;
  pointed: boolean;
  tabStop: boolean;
  onPoint: (on: boolean) => void;
}

function BlockShape(props: ShapeProps) {
  const { block, resource, across, up, now, pointed, tabStop, onPoint } = props;
  const { job, requests } = block.span.entry;
  const [left, right] = [across(block.start), across(block.end)];
  const classes = ["block", kindOf(block.span), job?.mine && "yours", right === 100 && "open", pointed && "pointed"];
  // The line of now would cross the name, so that goes after it if there is more room there.
  const elapsed = Math.max(across(now) - left, 0) / (right - left);
  const lead = { "--lead": `${elapsed < 0.6 ? elapsed * 100 : 0}cqw` } as CSSProperties;

  return block.bands.map((band, index) => {
    const shape = {
      className: classes.filter(Boolean).join(" "),
      style: { left: `${left}%`, right: `${100 - right}%`, bottom: `${up(band.from)}%`, top: `${100 - up(band.to)}%` },
      onPointerEnter: () => onPoint(true),
      onPointerLeave: () => onPoint(false),
    };
    const label = (
      <span style={lead}>
        <b>{job?.name}</b>{" "}
        <small>
          {block.bands.length > 1 && `${amount(resource, band.to - band.from)} of `}
          {amountOf(resource, parseQuantity(requests?.[resource]))}
        </small>
      </span>
    );
    if (!job || index > 0) {
      return (
        <span key={band.from} {...shape} aria-hidden={index > 0}>
          {label}
        </span>
      );
    }
    return (
      <Link
        key="link"
        {...shape}
        href={jobAddress(job)}
        aria-label={describe(block, now).join(", ")}
        tabIndex={tabStop ? 0 : -1}
        onFocus={() => onPoint(true)}
        onBlur={() => onPoint(false)}
      >
        {label}
      </Link>
    );
  });
}

function Tip({ block, across, up, now }: BlockProps) {
  const [name, owner, times] = describe(block, now);
  const left = across(block.start);
  const side = left < 50 ? { left: `${left}%` } : { right: `${100 - across(block.end)}%` };
  return (
    <div className="tip" aria-hidden="true" style={{ ...side, bottom: `${up(block.bands[0]?.to ?? 0)}%` }}>
      <strong>{name}</strong>
      <span>{owner}</span>
      <span>{times}</span>
    </div>
  );
}
