import type { question } from "../../api/types";
import { Card } from "../../parts/layout";
import { Meter, StatePill } from "../../parts/marks";
import { quotaKey } from "../../parts/quota";
import { useNow } from "../../parts/useNow";
import { amount, amountOf, isAccelerator, number, parseQuantity } from "../../text/amounts";
import { since, until } from "../../text/times";
import { sentence, spaced } from "../../text/words";

/** The clusters to which the manager sends jobs. */
export function Workers({ workers }: { workers: question.Worker[] }) {
  const now = useNow();
  return (
    <Card title="Worker clusters">
      <ul className="workers">
        {workers.map((worker) => (
          <Worker key={worker.name} worker={worker} now={now} />
        ))}
      </ul>
    </Card>
  );
}

function Worker({ worker, now }: { worker: question.Worker; now: number }) {
  const main = worker.room.filter(({ resource }) => isAccelerator(resource) || resource === worker.room[0]?.resource);
  const why = worker.message ?? (worker.reason && spaced(worker.reason));
  return (
    <li>
      <div className="split">
        <strong className="clip">{worker.name}</strong>
        <StatePill state={worker.health} />
      </div>
      <p className="muted">
        {number(worker.running)} running · {number(worker.offered)} offered ·{" "}
        {worker.lastContact ? `last contact ${since(worker.lastContact, now)} ago` : "never reached"}
      </p>
      {main.map((room) => (
        <Room key={quotaKey(room)} room={room} />
      ))}
      {worker.health !== "Connected" && why && <p>{sentence(why)}</p>}
      {worker.health === "Disconnected" && worker.lostAt && <p>Its jobs are requeued {until(worker.lostAt, now)}.</p>}
      {worker.lacks.map((lack) => (
        <p key={lack.kind + lack.name} className="is-waiting">
          {sentence(lack.message)}
        </p>
      ))}
    </li>
  );
}

function Room({ room }: { room: question.Room }) {
  const [quota, used, free] = [parseQuantity(room.quota), parseQuantity(room.used), parseQuantity(room.free)];
  return (
    <div>
      <div className="split muted">
        <span className="clip">{room.flavor}</span>
        <span>
          <b>{amount(room.resource, free)}</b> of {amountOf(room.resource, quota)} free
        </span>
      </div>
      <Meter parts={{ own: used, idle: quota - used }} of={Math.max(quota, used)} />
    </div>
  );
}
