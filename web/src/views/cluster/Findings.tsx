import { CircleCheck } from "lucide-react";
import { useState } from "react";
import type { question } from "../../api/types";
import type { Answer } from "../../api/useAnswer";
import { Card } from "../../parts/layout";
import { Pill } from "../../parts/marks";
import { number } from "../../text/amounts";
import { sentence } from "../../text/words";

const shownAtFirst = 8;

/** What "allot check" finds, errors first, and where the nodes cannot give what the quota does. */
export function Findings({ answer, nodes }: { answer: Answer<question.Cluster>; nodes: string[] }) {
  const [all, setAll] = useState(false);
  const findings = [
    ...(answer.data?.findings ?? []),
    ...nodes.map((message) => ({ severity: "warning", object: "Nodes", message })),
  ].sort((a, b) => a.severity.localeCompare(b.severity));

  return (
    <Card title="Problems" aside={<code className="muted">allot check</code>}>
      {!answer.data && (
        <p className="card-note">{answer.problem ? sentence(answer.problem.message) : "Checking the cluster…"}</p>
      )}
      {answer.data && findings.length === 0 && (
        <p className="card-note">
          <CircleCheck className="is-good" /> Nothing is wrong with the queues and jobs that you can see.
        </p>
      )}
      <ul className="findings" id="problems">
        {findings.slice(0, all ? undefined : shownAtFirst).map(({ severity, object, message }) => (
          <li key={object + message}>
            {severity === "error" ? <Pill tone="bad">Error</Pill> : <Pill tone="waiting">Warning</Pill>}
            <p>
              <strong>{object}:</strong> <span className="muted">{message}</span>
            </p>
          </li>
        ))}
      </ul>
      {findings.length > shownAtFirst && (
        <button type="button" className="card-more" onClick={() => setAll(!all)}>
          {all ? "Show fewer" : `Show all ${number(findings.length)}`}
        </button>
      )}
    </Card>
  );
}
