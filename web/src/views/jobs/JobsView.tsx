import { Inbox, SearchX } from "lucide-react";
import { pace, useAnswer } from "../../api/useAnswer";
import { type Settings, useSettings } from "../../parts/addresses";
import { Pager, Segments } from "../../parts/controls";
import { Heading } from "../../parts/layout";
import { Answered, Empty, Gaps, Notice } from "../../parts/states";
import { EndedTable } from "./EndedTable";
import { Filters } from "./Filters";
import { endedOrder, endedQuery, filterNames, liveOrder, liveQuery, pageOf, tabNames, tabs } from "./filter";
import { LiveTable } from "./LiveTable";

const tabTitles = { active: "Active", running: "Running", waiting: "Waiting", stuck: "Stuck", ended: "Ended" };

export function JobsView() {
  const settings = useSettings();
  const tab = settings.oneOf("show", tabNames);
  const live = useAnswer("jobs", liveQuery(settings), { smooth: true });
  const ended = useAnswer("history", endedQuery(settings), {
    smooth: true,
    enabled: tab === "ended",
    every: pace.steady,
  });
  const historyOff = ended.problem?.failure === "HistoryOff";
  const fromHistory = tab === "ended" && !historyOff;

  const countOf = (name: keyof typeof tabs) =>
    live.data && name !== "ended"
      ? tabs[name].reduce((sum, state) => sum + (live.data?.states[state] ?? 0), 0)
      : undefined;
  const pager = (total: number) => (
    <Pager
      page={pageOf(settings)}
      total={total}
      onChange={(page) => settings.set({ page: page > 1 ? `${page}` : "" })}
    />
  );

  return (
    <>
      <Heading title="Jobs" answer={fromHistory ? ended : live}>
        <Segments
          label="Which jobs"
          value={tab}
          choices={tabNames.map((value) => ({ value, name: tabTitles[value], count: countOf(value) }))}
          onChange={(show) => settings.set({ show: show === "active" ? "" : show, page: "", outcome: "" })}
        />
      </Heading>
      <Filters settings={settings} withOutcome={fromHistory} />
      {historyOff && (
        <Notice tone="info">
          <strong>This cluster keeps no history.</strong> These are the ended jobs that have not been deleted yet.
        </Notice>
      )}
      {fromHistory ? (
        <Answered answer={ended}>
          {({ jobs, total, gaps }) => (
            <>
              <Gaps gaps={gaps} />
              <div className="card">
                {total === 0 ? <NoJobs settings={settings} /> : <EndedTable jobs={jobs} order={endedOrder(settings)} />}
                {pager(total)}
              </div>
            </>
          )}
        </Answered>
      ) : (
        <Answered answer={live}>
          {({ jobs, total }) => (
            <div className="card">
              {total === 0 ? <NoJobs settings={settings} /> : <LiveTable jobs={jobs} order={liveOrder(settings)} />}
              {pager(total)}
            </div>
          )}
        </Answered>
      )}
    </>
  );
}

const noneInTab = {
  active: "No job runs or waits",
  running: "No job runs",
  waiting: "No job waits",
  stuck: "No job is stuck",
  ended: "No job has ended yet",
};

function NoJobs({ settings }: { settings: Settings }) {
  const tab = settings.oneOf("show", tabNames);
  if (filterNames.some(settings.get)) {
    const clear = () => settings.set(Object.fromEntries(filterNames.map((name) => [name, ""])));
    return (
      <Empty icon={SearchX} title="No job matches">
        <button type="button" className="button" onClick={clear}>
          Clear the filters
        </button>
      </Empty>
    );
  }
  return (
    <Empty icon={Inbox} title={noneInTab[tab]}>
      {tab === "stuck" && <p>A job is stuck if it is blocked by a mistake, can never fit, or has timed out.</p>}
      {tab === "active" && (
        <>
          <p>A job appears here as soon as it is submitted.</p>
          <code className="command">allot submit --gpus 1 --time 1h --image IMAGE -- COMMAND</code>
        </>
      )}
    </Empty>
  );
}
