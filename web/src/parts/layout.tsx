import { ChevronRight } from "lucide-react";
import { type ReactNode, useEffect, useId } from "react";
import { Link } from "wouter";
import type { Answer } from "../api/useAnswer";

interface HeadingProps {
  title: string;
  parent?: { name: string; address: string };
  badge?: ReactNode;
  subtitle?: ReactNode;
  /** The answer that the view chiefly shows. The heading says whether it is current. */
  answer?: Answer<unknown>;
  children?: ReactNode;
}

/** The top of a view, which also names the browser's tab. Its children are the view's controls. */
export function Heading({ title, parent, badge, subtitle, answer, children }: HeadingProps) {
  useEffect(() => {
    document.title = `${title} · Allot`;
  }, [title]);
  return (
    <div className="heading">
      <div className="heading-text">
        <div className="heading-title">
          {parent && (
            <span className="crumb">
              <Link href={parent.address}>{parent.name}</Link>
              <ChevronRight />
            </span>
          )}
          <h1>{title}</h1>
          {badge}
          {answer?.data !== undefined && !answer.problem && <span className="live">Live</span>}
        </div>
        {subtitle && <p className="subtitle">{subtitle}</p>}
      </div>
      {children && <div className="controls">{children}</div>}
    </div>
  );
}

export function Card({ title, aside, children }: { title: string; aside?: ReactNode; children: ReactNode }) {
  const id = useId();
  return (
    <section className="card" aria-labelledby={id}>
      <header>
        <h2 id={id}>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

export function Tiles({ children }: { children: ReactNode }) {
  return <dl className="tiles">{children}</dl>;
}

/** One headline figure. Its children go below it, in small type. */
export function Tile(props: { label: string; value: ReactNode; unit?: string; children?: ReactNode }) {
  return (
    <div className="tile">
      <dt>{props.label}</dt>
      <dd className="figure">
        {props.value} {props.unit && <small>{props.unit}</small>}
      </dd>
      {props.children && <dd className="detail">{props.children}</dd>}
    </div>
  );
}

/** Lists names and values, leaving out those without a value. */
export function Facts({ of }: { of: Record<string, ReactNode> }) {
  return (
    <dl className="facts">
      {Object.entries(of)
        .filter(([, value]) => value || value === 0)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

/** Has the name of each colour, by its class. */
export function Legend({ of }: { of: Record<string, string> }) {
  return (
    <ul className="legend">
      {Object.entries(of).map(([kind, name]) => (
        <li key={kind}>
          <span className={`swatch ${kind}`} />
          {name}
        </li>
      ))}
    </ul>
  );
}
