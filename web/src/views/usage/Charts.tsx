import { Bar, BarChart, CartesianGrid, Line, LineChart, ResponsiveContainer, Tooltip, XAxis, YAxis } from "recharts";
import type { history } from "../../api/types";
import { Card, Legend } from "../../parts/layout";
import { number } from "../../text/amounts";
import { duration, hour, minute, second, utcDate } from "../../text/times";
import { userName } from "../../text/words";
import { type Grouping, type Sum, sumBy } from "./sums";

/** So many of the largest groups have a colour each. The rest are one series. */
const colours = 6;

export const seriesClass = (rank: number) => `series-${Math.min(rank, colours)}`;

export function groupName(name: string, by: Grouping): string {
  return name ? userName(name) : `No ${by === "clusterQueue" ? "team" : by}`;
}

interface Props {
  usage: history.Usage;
  days: string[];
  by: Grouping;
  /** The groups, largest first. */
  names: string[];
  unit: { name: string; size: number };
}

const axis = { tickLine: false, axisLine: false, tick: { fill: "var(--muted)", fontSize: 12 } };
const tooltip = {
  isAnimationActive: false,
  labelFormatter: (day: unknown) => utcDate(String(day)),
  contentStyle: { background: "var(--surface)", border: "1px solid var(--line)", borderRadius: 8, fontSize: 12 },
  itemStyle: { color: "var(--text)", padding: 0 },
};

export function Charts({ usage, days, by, names, unit }: Props) {
  const series = names.slice(0, colours + 1).map((name, rank) => ({
    rank,
    name: rank < colours || names.length === colours + 1 ? groupName(name, by) : "Others",
    colour: `var(--${seriesClass(rank)})`,
  }));
  const ranks = new Map(names.map((name, rank) => [name, Math.min(rank, colours)]));
  const sums = sumBy(usage, (row) => `${row.day} ${ranks.get(row[by] ?? "")}`);
  const data = days.map((day) => ({ day, sums: series.map(({ rank }) => sums.get(`${day} ${rank}`)) }));
  type Day = (typeof data)[number];

  // Ticks are round numbers, so they must count in a unit that suits the waits.
  const mean = (sum?: Sum) => (sum?.jobs ? (sum.waited / sum.jobs) * second : 0);
  const longest = Math.max(...[...sums.values()].map(mean));
  const step = [hour, minute].find((size) => longest >= 3 * size) ?? second;

  const frame = (
    <>
      <CartesianGrid vertical={false} stroke="var(--line)" />
      <XAxis dataKey="day" tickFormatter={utcDate} minTickGap={28} {...axis} />
    </>
  );
  const legend = <Legend of={Object.fromEntries(series.map(({ rank, name }) => [seriesClass(rank), name]))} />;
  return (
    <>
      <Card title={`${unit.name} each day`} aside={legend}>
        <ResponsiveContainer className="chart" height={260}>
          <BarChart data={data} aria-label={`${unit.name} each day. The table below has the totals.`}>
            {frame}
            <YAxis width={60} niceTicks="snap125" tickFormatter={number} {...axis} />
            <Tooltip {...tooltip} cursor={{ fill: "var(--sunken)" }} formatter={(value) => number(Number(value))} />
            {series.map(({ rank, name, colour }) => (
              <Bar
                key={rank}
                name={name}
                dataKey={(day: Day) => (day.sums[rank]?.hours ?? 0) / unit.size}
                stackId="hours"
                fill={colour}
                maxBarSize={56}
                isAnimationActive={false}
              />
            ))}
          </BarChart>
        </ResponsiveContainer>
      </Card>
      <Card title="Mean wait of the jobs that started each day">
        <ResponsiveContainer className="chart" height={190}>
          <LineChart data={data} aria-label="Mean wait each day. The table below has the totals.">
            {frame}
            <YAxis width={60} allowDecimals={false} tickFormatter={(value) => duration(value * step)} {...axis} />
            <Tooltip {...tooltip} formatter={(value) => duration(Number(value) * step)} />
            {series.map(({ rank, name, colour }) => (
              <Line
                key={rank}
                name={name}
                dataKey={(day: Day) => (day.sums[rank]?.jobs ? mean(day.sums[rank]) / step : null)}
                stroke={colour}
                strokeWidth={1.75}
                dot={{ r: 1.75, fill: colour }}
                isAnimationActive={false}
              />
            ))}
          </LineChart>
        </ResponsiveContainer>
      </Card>
    </>
  );
}
