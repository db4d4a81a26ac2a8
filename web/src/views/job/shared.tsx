import type { ReactNode } from "react";
import { Card, Tile } from "../../parts/layout";
import { amounts, type Resources } from "../../text/amounts";
import { exactClock, moment } from "../../text/times";

export function SizeTile({ requests }: { requests?: Resources }) {
  const [first = "nothing", ...rest] = amounts(requests);
  return (
    <Tile label="Size" value={first}>
      {rest.join(", ")}
    </Tile>
  );
}

/** Its type gives it a colour: Admitted, Evicted, Finished, or any other. */
export interface Event {
  time: string;
  type: string;
  text: ReactNode;
}

export function Events({ events, now }: { events: Event[]; now: number }) {
  return (
    <Card title="Runs and evictions">
      <ol className="events">
        {events.map(({ time, type, text }, index) => (
          <li key={index} data-type={type}>
            <time dateTime={time}>{moment(time, now, exactClock)}</time>
            <p>{text}</p>
          </li>
        ))}
      </ol>
    </Card>
  );
}
