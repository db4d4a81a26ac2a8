import { CircleCheck } from "lucide-react";
import { Link } from "wouter";
import type { question } from "../../api/types";
import { jobsAddress } from "../../parts/addresses";
import { Card } from "../../parts/layout";
import { JobLink, Pill, StatePill, UserName } from "../../parts/marks";
import { Empty } from "../../parts/states";
import { amounts, number } from "../../text/amounts";
import { since, until } from "../../text/times";
import { sentence, spaced } from "../../text/words";

const shownRows = 12;

/** The first of the jobs that wait, in the order in which the queue will try them. */
export function Line({ queue: { line, summary, message }, now }: { queue: question.Queue; now: number }) {
  if (line.length === 0) {
    return (
      <Card title="The line">
        <Empty icon={CircleCheck} title="Nobody waits" />
      </Card>
    );
  }
  return (
    <Card title="The line">
      <p className="card-note">{sentence(message)}</p>
      <table>
        <thead>
          <tr>
            <th scope="col" className="numeric tight">
              Place
            </th>
            <th scope="col">Job</th>
            <th scope="col">Needs</th>
            <th scope="col" className="wide-only">
              Waited
            </th>
            <th scope="col" className="wide-only">
              Reason
            </th>
            <th scope="col">Starts</th>
          </tr>
        </thead>
        <tbody>
          {line.slice(0, shownRows).map((entry, index) => (
            <tr key={entry.job ? `${entry.job.namespace}/${entry.job.name} ${entry.submitted}` : index}>
              <td className="numeric muted">{entry.place}</td>
              <td className="main">
                <JobLink job={entry.job} />
                {entry.job && (
                  <small>
                    <UserName name={entry.job.user} mine={entry.job.mine} />
                  </small>
                )}
              </td>
              <td>{amounts(entry.requests)[0]}</td>
              <td className="wide-only">{since(entry.submitted, now)}</td>
              <td className="wide-only muted" title={entry.message}>
                <Reason entry={entry} />
              </td>
              <td>
                {entry.estimatedStart ? until(entry.estimatedStart, now) : <span className="muted">unknown</span>}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {summary.waiting > shownRows && (
        <Link className="card-more" href={jobsAddress({ queue: summary.name, show: "waiting" })}>
          {number(summary.waiting - shownRows)} more wait. Show them in Jobs
        </Link>
      )}
    </Card>
  );
}

function Reason({ entry: { state, reason = "" } }: { entry: question.Entry }) {
  if (state !== "Waiting") {
    return <StatePill state={state} />;
  }
  return reason === "Booked" ? <Pill tone="waiting">Booked</Pill> : spaced(reason);
}
