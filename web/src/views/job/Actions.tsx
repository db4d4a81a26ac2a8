import { useMutation, useQueryClient } from "@tanstack/react-query";
import { Pause, Play, X } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { act, type Reply } from "../../api/client";
import type { actions, question, web } from "../../api/types";
import { pace, useAnswer } from "../../api/useAnswer";
import { sentence, userName } from "../../text/words";

/** What became of an action. */
export interface Report {
  tone: "good" | "warning" | "error";
  text: string;
}

const buttons = {
  hold: { name: "Hold", done: "held", icon: Pause, effect: "It will not start, or start again, until it is released." },
  release: { name: "Release", done: "released", icon: Play, effect: "It joins the back of the line." },
  cancel: { name: "Cancel", done: "cancelled", icon: X, effect: "It is deleted with its pods. That cannot be undone." },
};

type Order = web.Order & { action: keyof typeof buttons };

function reportOf({ data, problem }: Reply<actions.Result>, { action }: Order): Report {
  const { done } = buttons[action];
  if (data?.outcome === "Done") {
    return { tone: "good", text: `The job is ${done}. ${data.message ? sentence(data.message) : ""}` };
  }
  if (problem?.failure === "Disconnected") {
    return { tone: "error", text: `No reply came, so the job may or may not have been ${done}.` };
  }
  const why = sentence(problem?.message ?? data?.message ?? "");
  return { tone: data?.outcome === "Unchanged" ? "warning" : "error", text: `The job was not ${done}. ${why}` };
}

/** The buttons for what the visitor may do to a job. To cancel, or to act on another's job, must be confirmed. */
export function Actions({ job, onDone }: { job: question.Job; onDone: (report: Report) => void }) {
  const ref = { namespace: job.namespace, kind: job.kind, name: job.name };
  const choices = useAnswer("choices", ref, { every: pace.steady }).data;
  const [asked, setAsked] = useState<Order>();
  const queries = useQueryClient();
  const { mutate, isPending } = useMutation({
    mutationFn: (order: Order) => act(order),
    onSuccess: (reply, order) => {
      onDone(reportOf(reply, order));
      return queries.invalidateQueries();
    },
  });
  if (!choices) {
    return null;
  }

  const choose = (action: Order["action"]) => {
    const order = { action, job: ref, uid: choices.uid };
    if (action === "cancel" || !job.mine) {
      setAsked(order);
    } else {
      mutate(order);
    }
  };
  return (
    <>
      {choices.denial && <span className="muted">{sentence(choices.denial)}</span>}
      {(["hold", "release", "cancel"] as const)
        .filter((action) => choices.allowed.includes(action))
        .map((action) => {
          const { name, icon: Icon } = buttons[action];
          return (
            <button
              type="button"
              // Release takes the place of Hold, and keeps its focus.
              key={action === "cancel" ? action : "hold"}
              className={`button ${action}`}
              aria-disabled={isPending}
              onClick={isPending ? undefined : () => choose(action)}
            >
              <Icon /> {name}
            </button>
          );
        })}
      {asked && <Confirm job={job} order={asked} onYes={() => mutate(asked)} onClose={() => setAsked(undefined)} />}
    </>
  );
}

function Confirm(props: { job: question.Job; order: Order; onYes: () => void; onClose: () => void }) {
  const { job, order, onYes, onClose } = props;
  const { name, effect } = buttons[order.action];
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => dialog.current?.showModal(), []);
  const confirm = () => {
    dialog.current?.close();
    onYes();
  };
  return (
    <dialog ref={dialog} aria-labelledby="confirm-title" onClose={onClose}>
      <h2 id="confirm-title">
        {name} {job.name}?
      </h2>
      <p>
        {!job.mine && <strong>This job belongs to {userName(job.user)}. </strong>}
        {effect}
      </p>
      <div className="controls">
        <button type="button" className="button" onClick={() => dialog.current?.close()}>
          Leave it
        </button>
        <button type="button" className={`button primary ${order.action}`} onClick={confirm}>
          {name} the job
        </button>
      </div>
    </dialog>
  );
}
