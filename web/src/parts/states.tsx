import {
  CircleAlert,
  CircleCheck,
  CloudOff,
  Database,
  Info,
  KeyRound,
  Lock,
  type LucideIcon,
  SearchX,
  TriangleAlert,
  Unplug,
} from "lucide-react";
import type { ReactNode } from "react";
import type { Problem } from "../api/client";
import type { history } from "../api/types";
import type { Answer } from "../api/useAnswer";
import { exactClock } from "../text/times";
import { sentence } from "../text/words";

const retries = "The page keeps trying.";

const problems: Record<Problem["failure"], { icon: LucideIcon; title: string; advice?: string }> = {
  Unauthenticated: { icon: KeyRound, title: "You are not signed in" },
  Forbidden: { icon: Lock, title: "A right is missing", advice: "An administrator of the cluster can grant it." },
  NotFound: { icon: SearchX, title: "Not found" },
  Invalid: { icon: CircleAlert, title: "That cannot be asked" },
  TooManyRequests: { icon: CloudOff, title: "The manager is busy", advice: retries },
  ManagerAway: { icon: CloudOff, title: "The manager is away", advice: retries },
  NotServed: { icon: CloudOff, title: "Allot does not answer in this cluster" },
  Unreachable: { icon: Unplug, title: "The cluster cannot be reached", advice: retries },
  Disconnected: { icon: Unplug, title: "The page's server does not answer" },
  HistoryOff: { icon: Database, title: "This cluster keeps no history" },
  HistoryDown: { icon: Database, title: "The history's database is down", advice: retries },
  Internal: { icon: CircleAlert, title: "Something went wrong", advice: retries },
};

/** Fills the place of a list or a view that has nothing to show. */
export function Empty({ icon: Icon, title, children }: { icon: LucideIcon; title: string; children?: ReactNode }) {
  return (
    <div className="empty">
      <span className="empty-icon">
        <Icon />
      </span>
      <strong>{title}</strong>
      {children}
    </div>
  );
}

const noticeIcons = { info: Info, good: CircleCheck, warning: TriangleAlert, error: CircleAlert };

export function Notice({ tone, children }: { tone: keyof typeof noticeIcons; children: ReactNode }) {
  const Icon = noticeIcons[tone];
  return (
    <div className={`notice ${tone}`} role={tone === "error" ? "alert" : "status"}>
      <Icon />
      <p>{children}</p>
    </div>
  );
}

export function Failed({ problem }: { problem: Problem }) {
  // A later manager may have failures that this page does not know.
  const { icon, title, advice } = problems[problem.failure] ?? problems.Internal;
  return (
    <div className="card" role="alert">
      <Empty icon={icon} title={title}>
        <p>
          {sentence(problem.message)} {advice}
        </p>
      </Empty>
    </div>
  );
}

export function Loading() {
  return (
    <div className="card loading" role="status" aria-label="Loading">
      <span />
      <span />
      <span />
      <span />
    </div>
  );
}

/** Shows an answer: a placeholder until it comes, why it does not, or its last data with a warning that it is old. */
export function Answered<T>({ answer, children }: { answer: Answer<T>; children: (data: T) => ReactNode }) {
  const { data, time, problem } = answer;
  if (data === undefined) {
    return problem ? <Failed problem={problem} /> : <Loading />;
  }
  return (
    <>
      {problem && (
        <Notice tone="warning">
          <strong>{(problems[problem.failure] ?? problems.Internal).title}.</strong> This is how things stood at{" "}
          {exactClock(time ?? 0)}. {retries}
        </Notice>
      )}
      {children(data)}
    </>
  );
}

/** Says where the history is incomplete. That it has a beginning is no fault, and so only a note. */
export function Gaps({ gaps = [] }: { gaps?: history.Gap[] }) {
  const shown = 3;
  const faults = gaps.filter((gap) => gap.reason !== "NotKept").map((gap) => gap.message);
  const beginning = gaps.find((gap) => gap.reason === "NotKept");
  return (
    <>
      {faults.length > 0 && (
        <Notice tone="warning">
          <strong>The history is incomplete.</strong> {faults.slice(0, shown).join(" ")}
          {faults.length > shown && ` It has ${faults.length} such gaps in all.`}
        </Notice>
      )}
      {beginning && <p className="note">{beginning.message}</p>}
    </>
  );
}
