import { ArrowDown, ArrowUp, ChevronLeft, ChevronRight } from "lucide-react";
import { useEffect } from "react";
import { number } from "../text/amounts";

export interface Choice<T extends string> {
  value: T;
  name: string;
  count?: number;
}

interface ChooserProps<T extends string> {
  label: string;
  value: T;
  choices: readonly Choice<T>[];
  onChange: (value: T) => void;
}

/** A row of buttons, of which one is pressed. */
export function Segments<T extends string>({ label, value, choices, onChange }: ChooserProps<T>) {
  return (
    <fieldset className="segments" aria-label={label}>
      {choices.map((choice) => (
        <button
          type="button"
          key={choice.value}
          aria-pressed={choice.value === value}
          onClick={() => onChange(choice.value)}
        >
          {choice.name} {choice.count !== undefined && <span className="count">{number(choice.count)}</span>}
        </button>
      ))}
    </fieldset>
  );
}

export function Select<T extends string>({ label, value, choices, onChange }: ChooserProps<T>) {
  return (
    <select aria-label={label} value={value} onChange={(event) => onChange(event.target.value as T)}>
      {choices.map((choice) => (
        <option key={choice.value} value={choice.value}>
          {choice.name}
        </option>
      ))}
      {/* An address may name what is no longer on offer, and the control must not claim another filter. */}
      {!choices.some((choice) => choice.value === value) && <option>{value}</option>}
    </select>
  );
}

export interface Order<Key extends string> {
  key: Key;
  descending: boolean;
  change: (key: Key) => void;
}

/** The head of a column by which a table can be sorted. */
export function SortHead<Key extends string>(props: { name: string; by: Key; order: Order<Key>; className?: string }) {
  const { name, by, order, className } = props;
  const direction = order.descending ? "descending" : "ascending";
  return (
    <th scope="col" className={className} aria-sort={order.key === by ? direction : undefined}>
      <button type="button" onClick={() => order.change(by)}>
        {name}
        {order.key === by && (order.descending ? <ArrowDown /> : <ArrowUp />)}
      </button>
    </th>
  );
}

export const pageSize = 50;

/** Pages count from 1. */
export function Pager({ page, total, onChange }: { page: number; total: number; onChange: (page: number) => void }) {
  const last = Math.max(Math.ceil(total / pageSize), 1);
  // A list shrinks while it is being looked at.
  useEffect(() => {
    if (page > last) {
      onChange(last);
    }
  });
  if (last === 1) {
    return null;
  }
  return (
    <nav className="pager" aria-label="Pages">
      <span>
        {number((page - 1) * pageSize + 1)}–{number(Math.min(page * pageSize, total))} of {number(total)}
      </span>
      <button type="button" className="button" disabled={page <= 1} onClick={() => onChange(page - 1)}>
        <ChevronLeft /> Previous
      </button>
      <button type="button" className="button" disabled={page >= last} onClick={() => onChange(page + 1)}>
        Next <ChevronRight />
      </button>
    </nav>
  );
}
