import { Link } from "wouter";
import type { question } from "../../api/types";
import { jobAddress, jobsAddress, queueAddress } from "../../parts/addresses";
import { type Order, SortHead } from "../../parts/controls";
import { Meter, StatePill, UserName } from "../../parts/marks";
import { useNow } from "../../parts/useNow";
import { amounts, number, ordinal } from "../../text/amounts";
import { duration, since, until } from "../../text/times";
import { spaced } from "../../text/words";

/** The jobs that the cluster has. An array is one row, which leads to its elements. */
export function LiveTable({ jobs, order }: { jobs: question.Job[]; order: Order<question.Sort> }) {
  const now = useNow();
  return (
    <table className="jobs running-and-waiting" aria-label="Jobs">
      <thead>
        <tr>
          <SortHead name="Job" by="name" order={order} />
          <SortHead name="State" by="queue" order={order} />
          <th scope="col">Progress</th>
          <SortHead name="Size" by="gpus" order={order} />
          <SortHead name="User" by="user" order={order} className="wide-only" />
          <th scope="col" className="widest-only">
            Queue
          </th>
          <SortHead name="Priority" by="priority" order={order} className="widest-only numeric" />
          <SortHead name="Age" by="submitted" order={order} className="wide-only numeric" />
        </tr>
      </thead>
      <tbody>
        {jobs.map((job) => (
          <Row key={[job.namespace, job.kind, job.name, job.workload].join("/")} job={job} now={now} />
        ))}
      </tbody>
    </table>
  );
}

function Row({ job, now }: { job: question.Job; now: number }) {
  const { array, namespace } = job;
  return (
    <tr>
      <td className="main">
        <Link className="name" href={array ? jobsAddress({ namespace, array: job.name }) : jobAddress(job)}>
          {job.name}
        </Link>
        <small>
          {array ? `Array of ${number(array.size)}` : job.kind} in {namespace}
          {job.cluster && ` · on ${job.cluster}`}
        </small>
      </td>
      <td title={job.message}>
        <StatePill state={job.state} />
      </td>
      <td>{array ? <ArrayProgress array={array} now={now} /> : <Progress job={job} now={now} />}</td>
      <td>
        {amounts(job.requests)[0]}
        {array && " each"}
        <small>{job.flavors?.join(", ")}</small>
      </td>
      <td className="wide-only">
        <UserName name={job.user} mine={job.mine} />
      </td>
      <td className="widest-only">
        {job.clusterQueue && (
          <Link className="quiet clip" href={queueAddress(job.clusterQueue)}>
            {job.clusterQueue}
          </Link>
        )}
      </td>
      <td className="widest-only numeric muted" title={job.priorityClass}>
        {job.priority}
      </td>
      <td className="wide-only numeric muted">{since(job.submitted, now)}</td>
    </tr>
  );
}

function Progress({ job, now }: { job: question.Job; now: number }) {
  if (job.ended) {
    return `ended ${since(job.ended, now)} ago`;
  }
  if (job.state === "Running" && job.started) {
    const ran = now - Date.parse(job.started);
    if (!job.deadline) {
      return `${duration(ran)}, no time limit`;
    }
    const left = Math.max(Date.parse(job.deadline) - now, 0);
    return (
      <span className="progress">
        <Meter parts={{ own: ran, idle: left }} of={ran + left} />
        {duration(left)} left
      </span>
    );
  }
  const reason = spaced(job.reason ?? "");
  if (job.state !== "Waiting" || !job.place) {
    return reason;
  }
  return (
    <>
      {inLine(job.place, job.estimatedStart, now)}
      <small>{reason}</small>
    </>
  );
}

function inLine(place: number, start: string | undefined, now: number): string {
  return `${ordinal(place)} in line${start ? `, starts ${until(start, now)}` : ""}`;
}

function ArrayProgress({ array, now }: { array: question.Array; now: number }) {
  const states = Object.entries(array.states).map(([state, n]) => `${number(n)} ${spaced(state).toLowerCase()}`);
  return (
    <>
      {states.join(", ")}
      {array.nextPlace && <small>The next is {inLine(array.nextPlace, array.nextStart, now)}</small>}
    </>
  );
}
