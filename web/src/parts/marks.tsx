import type { ReactNode } from "react";
import { Link } from "wouter";
import type { explain, history, question } from "../api/types";
import { spaced, userName } from "../text/words";
import { jobAddress } from "./addresses";

export type Tone = "active" | "waiting" | "good" | "bad" | "neutral";
type State = question.State | history.Outcome | explain.Verdict | question.Health | question.Pod["phase"];

const tones: Record<State, Tone> = {
  Running: "active",
  Starting: "active",
  Waiting: "waiting",
  Pending: "waiting",
  Evicted: "waiting",
  AdmittedButNotRunning: "waiting",
  Connecting: "waiting",
  Succeeded: "good",
  Finished: "good",
  Connected: "good",
  Blocked: "bad",
  NeverFits: "bad",
  TimedOut: "bad",
  Failed: "bad",
  Disconnected: "bad",
  Lost: "bad",
  Stopping: "neutral",
  Held: "neutral",
  Cancelled: "neutral",
  Replaced: "neutral",
  Unknown: "neutral",
};

export function Pill({ tone, children }: { tone: Tone; children: ReactNode }) {
  return <span className={`pill ${tone}`}>{children}</span>;
}

export function StatePill({ state }: { state: State }) {
  return <Pill tone={tones[state] ?? "neutral"}>{spaced(state)}</Pill>;
}

/** A user without a name is one whose jobs the visitor may not see. */
export function UserName({ name, mine }: { name?: string; mine?: boolean }) {
  if (!name) {
    return <span className="muted">Someone in another namespace</span>;
  }
  return (
    <span className="user" title={name}>
      <bdi className="clip">{userName(name)}</bdi> {mine && <span className="tag">you</span>}
    </span>
  );
}

export function JobLink({ job }: { job?: question.Identity }) {
  if (!job) {
    return <span className="muted">A job in another namespace</span>;
  }
  return (
    <Link className="name" href={jobAddress(job)}>
      {job.name}
    </Link>
  );
}

/** A bar of parts, by their class. It is only a picture, so the text beside it must give the same figures. */
export function Meter({ parts, of }: { parts: Record<string, number>; of: number }) {
  return (
    <span className="meter" aria-hidden="true">
      {Object.entries(parts)
        .filter(([, size]) => size > 0)
        .map(([kind, size]) => (
          <span key={kind} className={kind} style={{ width: `${(100 * size) / of}%` }} />
        ))}
    </span>
  );
}
