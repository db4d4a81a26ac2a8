import { Link } from "wouter";
import type { history } from "../../api/types";
import { jobAddress, jobsAddress, queueAddress } from "../../parts/addresses";
import { Card, Facts, Tile, Tiles } from "../../parts/layout";
import { UserName } from "../../parts/marks";
import { useNow } from "../../parts/useNow";
import { amounts, count, number } from "../../text/amounts";
import { duration, moment, second, since } from "../../text/times";
import { sentence, spaced, userName } from "../../text/words";
import { type Event, Events, SizeTile } from "./shared";

/** The history's record of a job. */
export function EndedJob({ job }: { job: history.Job }) {
  const now = useNow();
  const runs = job.runs ?? [];
  const events: Event[] = [
    { time: job.submitted, type: "Queued", text: `Queued in ${job.localQueue}.` },
    ...runs.flatMap(eventsOf),
    {
      time: job.ended,
      type: job.outcome === "Succeeded" ? "Finished" : "Ended",
      text: `${spaced(job.outcome)}. ${job.message ? sentence(job.message) : ""}`,
    },
  ];
  return (
    <>
      <Tiles>
        <Tile label="Ended" value={`${since(job.ended, now)} ago`}>
          at {moment(job.ended, now)}
        </Tile>
        <Tile label="Ran" value={job.started ? duration(job.runSeconds * second) : "never"}>
          {job.runCount > 0 && `in ${count(job.runCount, "run")}`}
          {job.runCount > runs.length && `, of which ${number(runs.length)} are listed`}
        </Tile>
        <Tile label="Waited" value={duration(job.waitSeconds * second)}>
          since {moment(job.submitted, now)}
        </Tile>
        <SizeTile requests={job.requests} />
      </Tiles>
      <div className="columns">
        <div>
          <Events events={events} now={now} />
        </div>
        <div>
          <Card title="Details">
            <Facts
              of={{
                User: (
                  <Link href={jobsAddress({ show: "ended", user: job.user })}>
                    <UserName name={job.user} />
                  </Link>
                ),
                Queue: job.clusterQueue && <Link href={queueAddress(job.clusterQueue)}>{job.clusterQueue}</Link>,
                LocalQueue: job.localQueue,
                Cluster: runs.at(-1)?.cluster,
                Array: job.array,
                Flavors: job.flavors?.join(", "),
                Pods: job.podRequests ? `${number(job.pods)} × ${amounts(job.podRequests).join(", ")}` : job.pods,
                Priority: job.priorityClass ? `${job.priorityClass} (${job.priority})` : job.priority,
                "Time limit": job.timeLimitSeconds ? duration(job.timeLimitSeconds * second) : undefined,
              }}
            />
          </Card>
        </div>
      </div>
    </>
  );
}

function eventsOf(run: history.Run): Event[] {
  const where = [
    run.clusterQueue,
    run.flavors && `flavor ${run.flavors.join(", ")}`,
    run.cluster && `on ${run.cluster}`,
  ];
  const verb = run.started ? "Started" : "Got quota";
  const text = `${verb} in ${where.filter(Boolean).join(", ")}.`;
  const events: Event[] = [{ time: run.started ?? run.reserved, type: "Admitted", text }];
  if (run.reason) {
    const why = run.preemptor ? <Preemptor of={run.preemptor} /> : sentence(run.message ?? spaced(run.reason));
    events.push({ time: run.ended, type: "Evicted", text: <>Evicted. {why}</> });
  }
  return events;
}

function Preemptor({ of: { clusterQueue, kind, namespace, name, user } }: { of: history.Preemptor }) {
  if (!kind || !name) {
    return `It was preempted by a job in ${clusterQueue}.`;
  }
  return (
    <>
      It was preempted by <Link href={jobAddress({ kind, namespace, name })}>{name}</Link>
      {user && ` of ${userName(user)}`} in {clusterQueue}.
    </>
  );
}
