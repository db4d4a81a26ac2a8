import { ChartColumn, Download } from "lucide-react";
import { useMemo } from "react";
import type { history } from "../../api/types";
import { pace, useAnswer } from "../../api/useAnswer";
import { useSettings } from "../../parts/addresses";
import { Segments, Select } from "../../parts/controls";
import { Card, Heading, Tile, Tiles } from "../../parts/layout";
import { Meter } from "../../parts/marks";
import { Answered, Empty, Gaps } from "../../parts/states";
import { byImportance, count, hourUnit, number, percent, resourceName } from "../../text/amounts";
import { duration, second, utcDate } from "../../text/times";
import { Charts, groupName, seriesClass } from "./Charts";
import { daysOf, type Grouping, periods, type Sum, sumBy, toCSV } from "./sums";

const periodNames = {
  "30d": "Last 30 days",
  "7d": "Last 7 days",
  "90d": "Last 90 days",
  month: "This month",
  "last-month": "Last month",
};
const groupings = ["clusterQueue", "user", "flavor", "namespace"] as const;
const groupingNames = { clusterQueue: "Team", user: "User", flavor: "Flavor", namespace: "Namespace" };
const tableRows = 100;

export default function UsageView() {
  const settings = useSettings();
  const period = settings.oneOf("period", periods);
  const by = settings.oneOf("by", groupings);
  const days = daysOf(period, Date.now());
  const range = { since: days[0] ?? "", until: days.at(-1) ?? "" };

  // The totals are few, and tell which resources there are.
  const totals = useAnswer("usage", range, { every: pace.slow, smooth: true });
  const resources = byImportance(totals.data?.hours.map((row) => row.resource) ?? []);
  const resource = settings.get("resource") ?? resources[0] ?? "cpu";
  const detail = useAnswer(
    "usage",
    { ...range, by: ["day", by], resource },
    { every: pace.slow, enabled: !!totals.data },
  );
  const usage = detail.data;
  const isEmpty = !usage?.hours.length && !usage?.waits.length;

  return (
    <>
      <Heading title="Usage" subtitle={`${utcDate(range.since)} to ${utcDate(range.until)}, by days in UTC`}>
        <Segments
          label="Group by"
          value={by}
          choices={groupings.map((value) => ({ value, name: groupingNames[value] }))}
          onChange={(value) => settings.set({ by: value })}
        />
        <Select
          label="Period"
          value={period}
          choices={periods.map((value) => ({ value, name: periodNames[value] }))}
          onChange={(value) => settings.set({ period: value })}
        />
        {resources.length > 0 && (
          <Select
            label="Resource"
            value={resource}
            choices={resources.map((value) => ({ value, name: resourceName(value) }))}
            onChange={(value) => settings.set({ resource: value })}
          />
        )}
        <button
          type="button"
          className="button"
          disabled={isEmpty}
          onClick={() => usage && save(`allot-usage-${range.since}-${range.until}.csv`, toCSV(usage, by, resource))}
        >
          <Download /> CSV
        </button>
      </Heading>
      <Answered answer={totals.data ? detail : totals}>
        {(answer) => (
          <>
            <Gaps gaps={answer.gaps} />
            {answer.limited && <p className="note">This counts only the namespaces that you may see.</p>}
            {isEmpty ? <NoUsage /> : <Report usage={answer} days={days} by={by} resource={resource} />}
          </>
        )}
      </Answered>
    </>
  );
}

function save(name: string, text: string): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  link.download = name;
  link.click();
  URL.revokeObjectURL(link.href);
}

function NoUsage() {
  return (
    <div className="card">
      <Empty icon={ChartColumn} title="Nothing was used in this period">
        <p>A job's hours appear here within about a minute of its start.</p>
      </Empty>
    </div>
  );
}

const meanWait = (sum: Sum) => (sum.jobs > 0 ? duration((sum.waited / sum.jobs) * second) : "–");

function Report({
  usage,
  days,
  by,
  resource,
}: {
  usage: history.Usage;
  days: string[];
  by: Grouping;
  resource: string;
}) {
  const unit = hourUnit(resource);
  const hours = (value: number) => number(value >= 100 * unit.size ? Math.round(value / unit.size) : value / unit.size);
  const groups = useMemo(
    () => [...sumBy(usage, (row) => row[by] ?? "")].sort(([, a], [, b]) => b.hours - a.hours),
    [usage, by],
  );
  const total = sumBy(usage, () => "all").get("all") as Sum;
  const share = (value: number) => percent(total.hours > 0 ? value / total.hours : 0);
  const most = groups[0]?.[1].hours ?? 0;

  return (
    <>
      <Tiles>
        <Tile label="Used" value={hours(total.hours)} unit={unit.name}>
          by {count(groups.length, groupingNames[by].toLowerCase())}
        </Tile>
        <Tile label="Borrowed" value={hours(total.borrowed)} unit={unit.name}>
          {share(total.borrowed)} of all
        </Tile>
        <Tile label="Jobs" value={number(total.jobs)}>
          that started, and have ended
        </Tile>
        <Tile label="Mean wait" value={meanWait(total)}>
          {total.jobs > 0 && `the longest was ${duration(total.longest * second)}`}
        </Tile>
      </Tiles>
      <Charts usage={usage} days={days} by={by} names={groups.map(([name]) => name)} unit={unit} />
      <Card title={`By ${groupingNames[by].toLowerCase()}`}>
        <table>
          <thead>
            <tr>
              <th scope="col">{groupingNames[by]}</th>
              <th scope="col" className="wide-only">
                Share
              </th>
              {[unit.name, "Own", "Borrowed", "Jobs", "Mean wait", "Longest wait"].map((name, column) => (
                <th key={name} scope="col" className={column === 0 || column === 4 ? "numeric" : "numeric wide-only"}>
                  {name}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {groups.slice(0, tableRows).map(([name, sum], rank) => (
              <tr key={name}>
                <td className="main">
                  <span className={`swatch ${seriesClass(rank)}`} /> <bdi>{groupName(name, by)}</bdi>
                </td>
                <td className="wide-only">
                  <span className="progress muted">
                    <Meter parts={{ [seriesClass(rank)]: sum.hours }} of={most} /> {share(sum.hours)}
                  </span>
                </td>
                <td className="numeric">
                  <b>{hours(sum.hours)}</b>
                </td>
                <td className="numeric wide-only">{hours(sum.own)}</td>
                <td className="numeric wide-only">{hours(sum.borrowed)}</td>
                <td className="numeric wide-only">{number(sum.jobs)}</td>
                <td className="numeric">{meanWait(sum)}</td>
                <td className="numeric wide-only">{sum.jobs > 0 ? duration(sum.longest * second) : "–"}</td>
              </tr>
            ))}
          </tbody>
        </table>
        {groups.length > tableRows && (
          <p className="card-note">
            These are the largest {tableRows} of {number(groups.length)}. The CSV has them all.
          </p>
        )}
      </Card>
    </>
  );
}
