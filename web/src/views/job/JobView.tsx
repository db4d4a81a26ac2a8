import { useState } from "react";
import type { snapshot } from "../../api/types";
import { pace, useAnswer } from "../../api/useAnswer";
import { useSettings } from "../../parts/addresses";
import { Heading } from "../../parts/layout";
import { StatePill } from "../../parts/marks";
import { Answered, Failed, Gaps, Loading, Notice } from "../../parts/states";
import { Actions, type Report } from "./Actions";
import { EndedJob } from "./EndedJob";
import { LiveJob } from "./LiveJob";

/** Shows a job from the cluster while it is there, and from the history after that. */
export function JobView({ namespace, kind, name }: Required<snapshot.Ref>) {
  const uid = useSettings().get("uid");
  const [report, setReport] = useState<Report>();
  const live = useAnswer("job", { namespace, name: `${kind.toLowerCase()}/${name}` }, { enabled: !uid });
  const row = live.data?.job;
  const gone = uid !== undefined || live.problem?.failure === "NotFound";
  const records = useAnswer(
    "history",
    { namespace, kind, name, uid, runs: true, limit: 1 },
    { enabled: gone || row?.ended !== undefined, every: pace.steady },
  );
  // The latest record of this name may be of an earlier job, or of an element of an array that has the name.
  const record = records.data?.jobs.find(
    (job) => job.name === name && (gone || Date.parse(job.ended) >= Date.parse(row?.submitted ?? "")),
  );
  const state = record?.outcome ?? row?.state ?? live.data?.explanation.verdict;

  const body = () => {
    if (record) {
      return <Answered answer={records}>{() => <EndedJob job={record} />}</Answered>;
    }
    if (!gone) {
      return <Answered answer={live}>{(detail) => <LiveJob detail={detail} />}</Answered>;
    }
    if (records.problem && records.problem.failure !== "HistoryOff") {
      return <Failed problem={records.problem} />;
    }
    if (!records.data && !records.problem) {
      return <Loading />;
    }
    const why = records.problem ? "the cluster keeps no history" : "the history has no record of it";
    return (
      <>
        <Gaps gaps={records.data?.gaps} />
        <Failed problem={{ failure: "NotFound", message: `there is no such job that you may see, and ${why}` }} />
      </>
    );
  };

  return (
    <>
      <Heading
        title={name}
        parent={{ name: "Jobs", address: "/jobs" }}
        badge={state && <StatePill state={state} />}
        subtitle={`${kind} in namespace ${namespace}`}
        answer={record ? undefined : live}
      >
        {row && !row.ended && <Actions job={row} onDone={setReport} />}
      </Heading>
      {report && <Notice tone={report.tone}>{report.text}</Notice>}
      {body()}
    </>
  );
}
