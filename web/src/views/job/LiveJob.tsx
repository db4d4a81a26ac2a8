import { Lightbulb } from "lucide-react";
import { Link } from "wouter";
import type { explain, question } from "../../api/types";
import { jobsAddress, queueAddress } from "../../parts/addresses";
import { Card, Facts, Tile, Tiles } from "../../parts/layout";
import { Meter, StatePill, UserName } from "../../parts/marks";
import { useNow } from "../../parts/useNow";
import { amounts, count, number, ordinal } from "../../text/amounts";
import { duration, exactClock, moment, second, since, until } from "../../text/times";
import { sentence } from "../../text/words";
import { Events, SizeTile } from "./shared";

/** A job that the cluster has, with all that "allot explain" says of it. */
export function LiveJob({ detail }: { detail: question.JobDetail }) {
  const now = useNow();
  const { job, explanation } = detail;
  const events = (explanation.history ?? []).map(({ time, type, message }) => ({ time, type, text: message }));
  return (
    <>
      {job && <Figures job={job} start={job.estimatedStart ?? explanation.start?.by} now={now} />}
      <div className="columns">
        <div>
          <Explanation report={explanation} itemized={detail.itemized} />
          {explanation.suggestions && <Suggestions suggestions={explanation.suggestions} />}
          {detail.podCount > 0 && <Pods pods={detail.pods} total={detail.podCount} />}
          {events.length > 0 && <Events events={events} now={now} />}
        </div>
        <div>{job && <Details job={job} podSets={explanation.podSets ?? []} now={now} />}</div>
      </div>
    </>
  );
}

function Figures({ job, start, now }: { job: question.Job; start?: string; now: number }) {
  const waitEnded = job.started ?? job.ended;
  return (
    <Tiles>
      {job.place && (
        <Tile label="Place in line" value={ordinal(job.place)}>
          in {job.clusterQueue}
        </Tile>
      )}
      {job.state === "Waiting" && (
        <Tile label="Estimated start" value={start ? until(start, now) : job.estimating ? "…" : "unknown"}>
          {start && `at ${moment(start, now)}`}
        </Tile>
      )}
      {job.started && !job.ended && <RunTile started={job.started} deadline={job.deadline} now={now} />}
      <Tile label="Waited" value={since(job.submitted, waitEnded ? Date.parse(waitEnded) : now)}>
        since {moment(job.submitted, now)}
      </Tile>
      <SizeTile requests={job.requests} />
    </Tiles>
  );
}

function RunTile({ started, deadline, now }: { started: string; deadline?: string; now: number }) {
  const ran = now - Date.parse(started);
  const left = deadline ? Math.max(Date.parse(deadline) - now, 0) : 0;
  return (
    <Tile label="Running for" value={duration(ran)}>
      {deadline && <Meter parts={{ own: ran, idle: left }} of={ran + left} />}
      {deadline ? `${duration(left)} left, until ${moment(deadline, now)}` : "no time limit"}
    </Tile>
  );
}

const titles: Record<explain.Verdict, string> = {
  Waiting: "Why it waits",
  Blocked: "Why it is blocked",
  NeverFits: "Why it never fits",
  AdmittedButNotRunning: "Why it is not running yet",
  Evicted: "Why it was evicted",
  TimedOut: "Why it was stopped",
  Running: "How it runs",
  Finished: "How it ended",
};

function Explanation({ report, itemized }: { report: explain.Report; itemized?: boolean }) {
  const sentences = (...messages: (string | undefined)[]) => messages.flatMap((m) => (m ? sentence(m) : [])).join(" ");
  const flavors = (report.flavors ?? []).map(({ name, message }) => [`Flavor ${name}`, sentence(message)]);
  const clusters = (report.clusters ?? []).map(({ name, message }) => [`Cluster ${name}`, sentence(message)]);
  return (
    <Card title={titles[report.verdict]} aside={<code className="muted">allot explain</code>}>
      {report.message && !itemized && <p className="lead">{sentence(report.message)}</p>}
      <Facts
        of={{
          Evicted: sentences(report.eviction),
          ...Object.fromEntries([...flavors, ...clusters]),
          User: report.standing && `${report.user} ${report.standing.message}.`,
          Ageing: sentences(report.ageing?.message),
          "Time slice": sentences(report.timeSlice),
          Nodes: sentences(...(report.nodes ?? [])),
          Budget: sentences(...(report.budgets ?? [])),
          Start: sentences(report.start?.message),
          Advice: sentences(report.advice),
          Note: sentences(...(report.notes ?? [])),
        }}
      />
    </Card>
  );
}

function Suggestions({ suggestions }: { suggestions: explain.Suggestion[] }) {
  return (
    <Card
      title="What would start it now"
      aside={<span className="muted">Each was tried on a copy of the cluster</span>}
    >
      <ul className="suggestions">
        {suggestions.map(({ message }) => (
          <li key={message}>
            <Lightbulb />
            {sentence(message)}
          </li>
        ))}
      </ul>
    </Card>
  );
}

function Pods({ pods, total }: { pods: question.Pod[]; total: number }) {
  const shown = pods.length < total ? `the first ${number(pods.length)} of ${number(total)}` : count(total, "pod");
  return (
    <Card title="Pods" aside={<span className="muted">{shown}</span>}>
      <table>
        <thead>
          <tr>
            <th scope="col">Pod</th>
            <th scope="col">Phase</th>
            <th scope="col">Node</th>
          </tr>
        </thead>
        <tbody>
          {pods.map((pod) => (
            <tr key={pod.name}>
              <td className="main">{pod.name}</td>
              <td>
                <StatePill state={pod.phase} />
              </td>
              <td className="muted">
                <span className="clip" title={pod.node}>
                  {pod.node}
                </span>
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </Card>
  );
}

function Details({ job, podSets, now }: { job: question.Job; podSets: explain.PodSet[]; now: number }) {
  const shapes = podSets.map(({ name, count: pods, requests }) => [
    podSets.length > 1 ? `Pods: ${name}` : "Pods",
    `${number(pods)} × ${amounts(requests).join(", ") || "no requests"}`,
  ]);
  return (
    <Card title="Details">
      <Facts
        of={{
          User: (
            <Link href={jobsAddress({ user: job.user })}>
              <UserName name={job.user} mine={job.mine} />
            </Link>
          ),
          Queue: job.clusterQueue && <Link href={queueAddress(job.clusterQueue)}>{job.clusterQueue}</Link>,
          LocalQueue: job.localQueue,
          Cluster: job.cluster,
          Array: job.elementOf && (
            <Link href={jobsAddress({ namespace: job.namespace, array: job.elementOf })}>{job.elementOf}</Link>
          ),
          Flavors: job.flavors?.join(", "),
          ...Object.fromEntries(shapes),
          Priority: job.priorityClass ? `${job.priorityClass} (${job.priority})` : job.priority,
          "Time limit": job.timeLimitSeconds ? duration(job.timeLimitSeconds * second) : "none",
          Submitted: moment(job.submitted, now, exactClock),
          Workload: job.workload,
        }}
      />
    </Card>
  );
}
