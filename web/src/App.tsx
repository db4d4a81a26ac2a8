import { ChartColumn, ListOrdered, Network, SearchX, UserRound } from "lucide-react";
import { lazy, Suspense, useEffect, useRef } from "react";
import { Link, Route, Switch, useLocation } from "wouter";
import { pace, useAnswer } from "./api/useAnswer";
import { Heading } from "./parts/layout";
import { Empty, Loading } from "./parts/states";
import { ThemeButton } from "./parts/ThemeButton";
import { ClusterView } from "./views/cluster/ClusterView";
import { JobView } from "./views/job/JobView";
import { JobsView } from "./views/jobs/JobsView";
import { QueueView } from "./views/queue/QueueView";

// Only this view needs the chart library, which is larger than all the rest.
const UsageView = lazy(() => import("./views/usage/UsageView"));

const sections = [
  { name: "Cluster", address: "/", icon: Network, covers: /^\/(queues\/.*)?$/ },
  { name: "Jobs", address: "/jobs", icon: ListOrdered, covers: /^\/jobs/ },
  { name: "Usage", address: "/usage", icon: ChartColumn, covers: /^\/usage/ },
];

export function App() {
  const [path] = useLocation();
  const self = useAnswer("self", {}, { every: pace.slow }).data;
  const main = useRef<HTMLElement>(null);
  const shown = useRef(path);

  // The link that was followed has gone, so the keyboard and screen readers start again at the new view.
  useEffect(() => {
    if (shown.current !== path) {
      shown.current = path;
      main.current?.focus({ preventScroll: true });
      scrollTo(0, 0);
    }
  }, [path]);

  return (
    <>
      <header className="top">
        <a className="skip" href="#main">
          Skip to the content
        </a>
        <Link href="/" className="brand" aria-label="Allot">
          <img src="/assets/logo.svg" alt="" width={24} height={24} />
          <span>Allot</span>
        </Link>
        <nav aria-label="Views">
          {sections.map(({ name, address, icon: Icon, covers }) => (
            <Link key={name} href={address} aria-current={covers.test(path) ? "page" : undefined}>
              <Icon />
              {name}
            </Link>
          ))}
        </nav>
        {self && (
          <span className="self" title={`Signed in as ${self.name}`}>
            <UserRound />
            <bdi className="clip">{self.name}</bdi>
          </span>
        )}
        <ThemeButton />
      </header>
      <main id="main" ref={main} tabIndex={-1}>
        <Suspense fallback={<Loading />}>
          <Switch>
            <Route path="/" component={ClusterView} />
            <Route path="/queues/:name">{({ name }) => <QueueView key={name} name={name} />}</Route>
            <Route path="/jobs" component={JobsView} />
            <Route path="/jobs/:namespace/:kind/:name">
              {({ namespace, kind, name }) => <JobView key={path} namespace={namespace} kind={kind} name={name} />}
            </Route>
            <Route path="/usage" component={UsageView} />
            <Route>
              <Heading title="Not found" />
              <Empty icon={SearchX} title="No view has this address">
                <Link href="/">Go to the cluster</Link>
              </Empty>
            </Route>
          </Switch>
        </Suspense>
      </main>
      <footer>
        {self && <span>Allot {self.version}</span>}
        <span>Times are in {Intl.DateTimeFormat().resolvedOptions().timeZone}</span>
        <a href="/assets/licences.txt">Licences</a>
      </footer>
    </>
  );
}
