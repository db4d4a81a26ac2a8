import { useState } from "react";
import type { question } from "../../api/types";
import { Card } from "../../parts/layout";
import { Meter, UserName } from "../../parts/marks";
import { quotasOf } from "../../parts/quota";
import { amountOf, amounts, number, parseQuantity, percent } from "../../text/amounts";

const shownAtFirst = 8;

/** What each user holds of the queue's main resource. They are in the order of their turns. */
export function Shares({ queue: { users, summary } }: { queue: question.Queue }) {
  const [all, setAll] = useState(false);
  const quotas = quotasOf(summary);
  const resource = quotas[0]?.resource ?? "cpu";
  const whole = quotas
    .filter((quota) => quota.resource === resource)
    .reduce((sum, { quota, used }) => sum + Math.max(quota, used), 0);

  return (
    <Card title="Shares by user">
      <ul className="bars">
        {users
          .filter((user, index) => all || index < shownAtFirst || user.mine)
          .map((user, index) => {
            const held = parseQuantity(user.held?.[resource]);
            return (
              <li key={user.name ?? index}>
                <div className="split">
                  <span className="user">
                    <UserName name={user.name} mine={user.mine} />
                    {index === 0 && user.waiting > 0 && <span className="tag waiting">next</span>}
                  </span>
                  <b>{amountOf(resource, held)}</b>
                </div>
                <Meter parts={{ own: held, idle: whole - held }} of={whole} />
                <p className="muted">{describe(user)}</p>
              </li>
            );
          })}
      </ul>
      {users.length > shownAtFirst && (
        <button type="button" className="card-more" onClick={() => setAll(!all)}>
          {all ? "Show fewer" : `Show all ${number(users.length)}`}
        </button>
      )}
    </Card>
  );
}

function describe({ running, waiting, share, weight, limits }: question.User): string {
  return [
    `${number(running)} running`,
    `${number(waiting)} waiting`,
    share !== undefined && `share ${percent(share)}`,
    weight !== 1 && `weight ${number(weight)}`,
    ...amounts(limits).map((limit) => `at most ${limit}`),
  ]
    .filter(Boolean)
    .join(" · ");
}
