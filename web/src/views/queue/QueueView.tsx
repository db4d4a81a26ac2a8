import { Link } from "wouter";
import type { question } from "../../api/types";
import { useAnswer } from "../../api/useAnswer";
import { jobsAddress, queueAddress } from "../../parts/addresses";
import { Card, Facts, Heading, Tile, Tiles } from "../../parts/layout";
import { Meter, Pill } from "../../parts/marks";
import { QuotaTile } from "../../parts/QuotaTile";
import { quotaKey, quotasOf } from "../../parts/quota";
import { Answered } from "../../parts/states";
import { useNow } from "../../parts/useNow";
import { amountOf, amounts, count, hourUnit, number, parseQuantity, percent } from "../../text/amounts";
import { goDuration, since, until } from "../../text/times";
import { sentence } from "../../text/words";
import { Line } from "./Line";
import { Shares } from "./Shares";
import { Timeline } from "./Timeline";

export function QueueView({ name }: { name: string }) {
  const answer = useAnswer("queue", { name, timeline: true });
  const now = useNow();
  return (
    <>
      <Heading
        title={name}
        parent={{ name: "Cluster", address: "/" }}
        badge={answer.data?.summary.inactive && <Pill tone="bad">Inactive</Pill>}
        subtitle={answer.data && headline(answer.data, now)}
        answer={answer}
      />
      <Answered answer={answer}>
        {(queue) => (
          <>
            <Figures queue={queue} now={now} />
            <Timeline queue={queue} now={now} />
            <div className="columns">
              <div>
                <Line queue={queue} now={now} />
              </div>
              <div>
                {queue.users.length > 0 && <Shares queue={queue} />}
                {queue.budgets.length > 0 && <Budgets budgets={queue.budgets} now={now} />}
                {queue.borrowers.length > 0 && <Borrowers borrowers={queue.borrowers} />}
                <Policy queue={queue} />
              </div>
            </div>
          </>
        )}
      </Answered>
    </>
  );
}

/** Says who is next. The card of the line says why that job waits. */
function headline({ summary, line, message }: question.Queue, now: number): string {
  const next = line[0];
  if (!next || summary.inactive) {
    return sentence(message);
  }
  const size = amounts(next.requests)[0];
  const start = next.estimatedStart ? `It should start ${until(next.estimatedStart, now)}.` : "";
  return `Next in line is ${next.job?.name ?? "a job in another namespace"}${size ? `, for ${size}` : ""}. ${start}`;
}

function Figures({ queue: { summary, users }, now }: { queue: question.Queue; now: number }) {
  const jobs = (show: string) => jobsAddress({ queue: summary.name, show });
  const demand = amounts(summary.demand)[0];
  return (
    <Tiles>
      {quotasOf(summary).map((quota) => (
        <QuotaTile key={quotaKey(quota)} quota={quota} />
      ))}
      <Tile label="Running" value={<Link href={jobs("running")}>{number(summary.running)}</Link>}>
        {summary.running > 0 ? `of ${count(users.filter((user) => user.running > 0).length, "user")}` : "nothing runs"}
      </Tile>
      <Tile
        label="Waiting"
        value={<Link href={jobs("waiting")}>{number(summary.waiting)}</Link>}
        unit={demand && `for ${demand}`}
      >
        {summary.oldest ? `the oldest for ${since(summary.oldest, now)}` : "nobody waits"}
      </Tile>
    </Tiles>
  );
}

function Budgets({ budgets, now }: { budgets: question.Budget[]; now: number }) {
  return (
    <Card title="Budgets">
      <ul className="bars">
        {budgets.map(({ resource, flavor, period, hours, used, renews, hold }) => {
          const unit = hourUnit(resource);
          const spent = used >= hours;
          return (
            <li key={`${resource} ${flavor} ${period}`}>
              <div className="split">
                <strong>
                  {flavor} {unit.name} this {period.toLowerCase()}
                </strong>
                {spent ? <Pill tone="bad">Spent</Pill> : percent(used / hours)}
              </div>
              <Meter parts={{ [spent ? "spent" : "own"]: used, idle: hours - used }} of={Math.max(hours, used)} />
              <p className="muted">
                {number(used / unit.size)} of {number(hours / unit.size)} · renews {until(renews, now)}
                {hold && " · jobs wait once it is spent"}
              </p>
            </li>
          );
        })}
      </ul>
    </Card>
  );
}

function Borrowers({ borrowers }: { borrowers: question.Borrower[] }) {
  return (
    <Card title="Borrowing in its cohort">
      <ul className="bars">
        {borrowers.map(({ clusterQueue, flavor, resource, borrowed }) => (
          <li key={`${clusterQueue} ${flavor} ${resource}`} className="split">
            {clusterQueue ? (
              <Link className="name" href={queueAddress(clusterQueue)}>
                {clusterQueue}
              </Link>
            ) : (
              "Other queues"
            )}
            <span className="muted">
              {amountOf(resource, parseQuantity(borrowed))} in {flavor}
            </span>
          </li>
        ))}
      </ul>
    </Card>
  );
}

function Policy({ queue: { summary, strategy, policy = {} } }: { queue: question.Queue }) {
  const { ageing, users } = policy;
  return (
    <Card title="Policy">
      <Facts
        of={{
          Cohort: summary.cohort,
          Order: strategy,
          "Between users": users?.fairShare && "Fair share",
          "Limit for a user": amounts(users?.limits).join(", "),
          "Express lane": policy.backfill?.expressLimit && `up to ${goDuration(policy.backfill.expressLimit)}`,
          "Default time limit": goDuration(policy.defaultTimeLimit ?? ""),
          "Longest time limit": goDuration(policy.maxTimeLimit ?? ""),
          "Minimum runtime": goDuration(policy.minimumRuntime ?? ""),
          "Time slice": goDuration(policy.timeSlice ?? ""),
          Ageing: ageing?.every && `+${ageing.by} every ${goDuration(ageing.every)}, up to ${ageing.upTo}`,
        }}
      />
    </Card>
  );
}
