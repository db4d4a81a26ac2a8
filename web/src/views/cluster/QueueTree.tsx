import { ChevronRight } from "lucide-react";
import { Link } from "wouter";
import type { overview } from "../../api/types";
import { queueAddress } from "../../parts/addresses";
import { Meter, Pill } from "../../parts/marks";
import { meterParts, type Quota, quotaKey, quotasOf } from "../../parts/quota";
import { amount, amountOf, amounts, number } from "../../text/amounts";
import { since } from "../../text/times";
import { sentence } from "../../text/words";
import type { Branch } from "./tree";

interface Drawing {
  resource?: string;
  now: number;
  /** The amount of each resource that fills a bar. All queues share it, so that their sizes can be compared. */
  scales: Map<string, number>;
}

export function QueueTree(props: { tree: Branch; queues: overview.Queue[]; resource?: string; now: number }) {
  const scales = new Map<string, number>();
  for (const { resource, quota, used } of props.queues.flatMap((queue) => quotasOf(queue, props.resource))) {
    scales.set(resource, Math.max(scales.get(resource) ?? 0, quota, used));
  }
  return (
    <div className="tree">
      <Members branch={props.tree} drawing={{ resource: props.resource, now: props.now, scales }} />
    </div>
  );
}

function Members({ branch, drawing }: { branch: Branch; drawing: Drawing }) {
  return (
    <ul>
      {branch.branches.map((child) => (
        <CohortRow key={child.name} cohort={child} drawing={drawing} />
      ))}
      {branch.queues.map((queue) => (
        <QueueRow key={`queue ${queue.name}`} queue={queue} drawing={drawing} />
      ))}
    </ul>
  );
}

function CohortRow({ cohort, drawing }: { cohort: Branch; drawing: Drawing }) {
  return (
    <li>
      <details open>
        <summary className="tree-row">
          <span className="tree-name">
            <ChevronRight />
            <strong className="clip">{cohort.name}</strong>
            <span className="muted">cohort</span>
          </span>
          <span className="tree-totals">
            {cohort.totals.map((total) => (
              <span key={quotaKey(total)}>
                {total.flavor} <b>{amount(total.resource, total.used)}</b> of {amountOf(total.resource, total.quota)}
              </span>
            ))}
          </span>
          <Counts running={cohort.running} waiting={cohort.waiting} />
        </summary>
        <Members branch={cohort} drawing={drawing} />
      </details>
    </li>
  );
}

function QueueRow({ queue, drawing }: { queue: overview.Queue; drawing: Drawing }) {
  const quotas = quotasOf(queue, drawing.resource);
  const backlog = [amounts(queue.demand)[0], queue.oldest && `up to ${since(queue.oldest, drawing.now)}`];
  return (
    <li className="tree-row">
      <span className="tree-name">
        <Link className="name" href={queueAddress(queue.name)}>
          {queue.name}
        </Link>
        {queue.inactive && <Pill tone="bad">Inactive</Pill>}
      </span>
      <div className="tree-quotas">
        {quotas.map((quota) => (
          <QuotaLine key={quotaKey(quota)} quota={quota} scale={drawing.scales.get(quota.resource) ?? 1} />
        ))}
        {quotas.length === 0 && !queue.inactive && <span className="muted">No quota</span>}
        {queue.inactive && <span className="muted">{sentence(queue.inactive)}</span>}
      </div>
      <Counts running={queue.running} waiting={queue.waiting} backlog={backlog.filter(Boolean).join(" · ")} />
    </li>
  );
}

function QuotaLine({ quota, scale }: { quota: Quota; scale: number }) {
  const { resource } = quota;
  return (
    <div className="quota-line">
      <span className="muted clip">{quota.flavor}</span>
      <Meter parts={meterParts(quota)} of={scale} />
      <span className="quota-used">
        <b>{amount(resource, quota.used)}</b> of {amountOf(resource, quota.quota)}
      </span>
      <span className="quota-notes">
        {quota.borrowed > 0 && <span className="is-borrowed">{amount(resource, quota.borrowed)} borrowed</span>}
        {quota.lent > 0 && <span className="is-lent">{amount(resource, quota.lent)} lent</span>}
        {quota.free > 0 && (
          <span title="What it could take now, with borrowing">{amount(resource, quota.free)} free</span>
        )}
      </span>
    </div>
  );
}

function Counts({ running, waiting, backlog }: { running: number; waiting: number; backlog?: string }) {
  return (
    <span className="tree-counts">
      <span>
        <b>{number(running)}</b> running
      </span>
      <span className={waiting > 0 ? "is-waiting" : undefined}>
        <b>{number(waiting)}</b> waiting
        {backlog && <small>{backlog}</small>}
      </span>
    </span>
  );
}
