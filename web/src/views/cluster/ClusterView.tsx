import { Network } from "lucide-react";
import { Link } from "wouter";
import type { question } from "../../api/types";
import { pace, useAnswer } from "../../api/useAnswer";
import { jobsAddress, useSettings } from "../../parts/addresses";
import { Select } from "../../parts/controls";
import { Card, Heading, Legend, Tile, Tiles } from "../../parts/layout";
import { QuotaTile } from "../../parts/QuotaTile";
import { meterLegend, quotaKey } from "../../parts/quota";
import { Answered, Empty, Notice } from "../../parts/states";
import { useNow } from "../../parts/useNow";
import { byImportance, count, number, resourceName } from "../../text/amounts";
import { since } from "../../text/times";
import { Findings } from "./Findings";
import { QueueTree } from "./QueueTree";
import { growTree } from "./tree";
import { Workers } from "./Workers";

/** More flavors than this would push the queues off the screen. The tree has them all. */
const flavorTiles = 4;

export function ClusterView() {
  const settings = useSettings();
  const resource = settings.get("resource");
  const answer = useAnswer("cluster", {});
  // These are asked at once, and not only when the first answer has come.
  const checked = useAnswer("cluster", { findings: true }, { every: pace.slow });
  const workers = useAnswer("workers", {}, { every: pace.steady }).data?.workers ?? [];
  const queues = answer.data?.overview.queues ?? [];
  const errors = checked.data?.findings?.filter((finding) => finding.severity === "error").length ?? 0;
  const resources = byImportance(queues.flatMap((queue) => queue.usage ?? []).map((usage) => usage.resource));

  return (
    <>
      <Heading title="Cluster" subtitle={answer.data && describe(answer.data)} answer={answer}>
        {resources.length > 1 && (
          <Select
            label="Resource"
            value={resource ?? ""}
            choices={[
              { value: "", name: "Main resources" },
              ...resources.map((value) => ({ value, name: resourceName(value) })),
            ]}
            onChange={(value) => settings.set({ resource: value })}
          />
        )}
      </Heading>
      <Answered answer={answer}>
        {(cluster) => (
          <>
            {errors > 0 && (
              <Notice tone="error">
                The check of the cluster finds <a href="#problems">{count(errors, "error")}</a>.
              </Notice>
            )}
            {queues.length === 0 ? <NoQueues /> : <Overview {...{ cluster, resource, workers }} />}
            {(queues.length > 0 || checked.data?.findings) && (
              <Findings answer={checked} nodes={cluster.overview.nodes ?? []} />
            )}
          </>
        )}
      </Answered>
    </>
  );
}

function describe({ overview, hiddenQueues }: question.Cluster): string {
  if (overview.queues.length === 0) {
    return "";
  }
  const cohorts = overview.cohorts?.length ? ` in ${count(overview.cohorts.length, "cohort")}` : "";
  const hidden =
    hiddenQueues > 0 ? `, beside ${number(hiddenQueues)} that you may not see and that no total counts` : "";
  return `${count(overview.queues.length, "queue")}${cohorts}${hidden}`;
}

function Overview(props: { cluster: question.Cluster; resource?: string; workers: question.Worker[] }) {
  const { cluster, resource, workers } = props;
  const now = useNow();
  const { queues } = cluster.overview;
  const tree = growTree(cluster.overview, resource);
  const order = byImportance(tree.totals.map((total) => total.resource));
  const totals = tree.totals.toSorted(
    (a, b) => order.indexOf(a.resource) - order.indexOf(b.resource) || b.quota - a.quota,
  );
  const oldest = queues.flatMap((queue) => queue.oldest ?? []).sort()[0];
  return (
    <>
      <Tiles>
        {totals.slice(0, flavorTiles).map((total) => (
          <QuotaTile key={quotaKey(total)} quota={total} />
        ))}
        <Tile label="Running" value={<Link href={jobsAddress({ show: "running" })}>{number(tree.running)}</Link>}>
          in {count(queues.filter((queue) => queue.running > 0).length, "queue")}
        </Tile>
        <Tile label="Waiting" value={<Link href={jobsAddress({ show: "waiting" })}>{number(tree.waiting)}</Link>}>
          {oldest ? `the oldest for ${since(oldest, now)}` : "nobody waits"}
        </Tile>
      </Tiles>
      {workers.length > 0 && <Workers workers={workers} />}
      <Card title="Queues" aside={<Legend of={meterLegend} />}>
        <QueueTree tree={tree} queues={queues} resource={resource} now={now} />
      </Card>
    </>
  );
}

function NoQueues() {
  const self = useAnswer("self", {}, { every: pace.slow }).data;
  return (
    <div className="card">
      {self?.allQueues === false ? (
        <Empty icon={Network} title="You have no queue yet">
          <p>
            You see a queue once your namespace has a LocalQueue for it, and you have <code>allot-batch-user-role</code>{" "}
            there. An administrator can set up both.
          </p>
        </Empty>
      ) : (
        <Empty icon={Network} title="This cluster has no queues yet">
          <p>A ClusterQueue gives a team its quota. It appears here as soon as it exists.</p>
          <code className="command">allot create clusterqueue --help</code>
        </Empty>
      )}
    </div>
  );
}
