import { Link } from "wouter";
import type { history } from "../../api/types";
import { jobAddress } from "../../parts/addresses";
import { type Order, SortHead } from "../../parts/controls";
import { StatePill, UserName } from "../../parts/marks";
import { useNow } from "../../parts/useNow";
import { amounts } from "../../text/amounts";
import { duration, moment, second } from "../../text/times";

/** The history's records of jobs. */
export function EndedTable({ jobs, order }: { jobs: history.Job[]; order: Order<history.SortKey> }) {
  const now = useNow();
  return (
    <table className="jobs" aria-label="Ended jobs">
      <thead>
        <tr>
          <SortHead name="Job" by="name" order={order} />
          <SortHead name="Outcome" by="outcome" order={order} />
          <SortHead name="Ended" by="ended" order={order} />
          <th scope="col">Size</th>
          <SortHead name="User" by="user" order={order} className="wide-only" />
          <th scope="col" className="widest-only">
            Queue
          </th>
          <SortHead name="Waited" by="wait" order={order} className="widest-only numeric" />
          <SortHead name="Ran" by="runTime" order={order} className="wide-only numeric" />
        </tr>
      </thead>
      <tbody>
        {jobs.map((job) => (
          <tr key={job.uid}>
            <td className="main">
              <Link className="name" href={jobAddress(job, job.uid)}>
                {job.name}
              </Link>
              <small>
                {job.kind} in {job.namespace}
                {job.runs?.at(-1)?.cluster && ` · on ${job.runs.at(-1)?.cluster}`}
              </small>
            </td>
            <td title={job.message}>
              <StatePill state={job.outcome} />
            </td>
            <td>{moment(job.ended, now)}</td>
            <td>
              {amounts(job.requests)[0]}
              <small>{job.flavors?.join(", ")}</small>
            </td>
            <td className="wide-only">
              <UserName name={job.user} />
            </td>
            <td className="widest-only">
              <span className="clip">{job.clusterQueue}</span>
            </td>
            <td className="widest-only numeric muted">{duration(job.waitSeconds * second)}</td>
            <td className="wide-only numeric muted">{job.started ? duration(job.runSeconds * second) : "never"}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
