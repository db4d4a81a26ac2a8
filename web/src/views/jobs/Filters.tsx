import { Search, X } from "lucide-react";
import { useEffect, useEffectEvent, useRef, useState } from "react";
import { pace, useAnswer } from "../../api/useAnswer";
import type { Settings } from "../../parts/addresses";
import { Select } from "../../parts/controls";
import { spaced } from "../../text/words";
import { outcomes } from "./filter";

export function Filters({ settings, withOutcome }: { settings: Settings; withOutcome: boolean }) {
  const namespaces = useAnswer("self", {}, { every: pace.slow }).data?.namespaces ?? [];
  const queues = useAnswer("cluster", {}, { every: pace.slow }).data?.overview.queues ?? [];
  const mine = settings.get("mine") === "true";
  const chooser = (setting: string, label: string, values: string[], name = (value: string) => value) =>
    (values.length > 1 || settings.get(setting)) && (
      <Select
        label={label}
        value={settings.get(setting) ?? ""}
        choices={[{ value: "", name: `All ${setting}s` }, ...values.map((value) => ({ value, name: name(value) }))]}
        onChange={(value) => settings.set({ [setting]: value, page: "" })}
      />
    );
  const names = (list: { name: string }[]) => list.map(({ name }) => name);

  return (
    <div className="controls">
      <SearchBox value={settings.get("search") ?? ""} onChange={(search) => settings.set({ search, page: "" }, true)} />
      <button
        type="button"
        className="button"
        aria-pressed={mine}
        onClick={() => settings.set({ mine: mine ? "" : "true", user: "", page: "" })}
      >
        Only mine
      </button>
      {chooser("queue", "Queue", names(queues))}
      {chooser("namespace", "Namespace", names(namespaces))}
      {withOutcome && chooser("outcome", "Outcome", outcomes.slice(1), spaced)}
      {["user", "array"].filter(settings.get).map((setting) => (
        <button
          type="button"
          key={setting}
          className="button"
          aria-pressed="true"
          onClick={() => settings.set({ [setting]: "", page: "" })}
        >
          <span className="clip">
            {setting} {settings.get(setting)}
          </span>
          <X />
        </button>
      ))}
    </div>
  );
}

/** It reports once the typing pauses, and the key "/" jumps to it. */
function SearchBox({ value, onChange }: { value: string; onChange: (value: string) => void }) {
  const input = useRef<HTMLInputElement>(null);
  const [typed, setTyped] = useState<string>();
  const report = useEffectEvent((text: string) => {
    onChange(text);
    setTyped(undefined);
  });
  useEffect(() => {
    const timer = typed === undefined ? undefined : setTimeout(() => report(typed), 200);
    return () => clearTimeout(timer);
  }, [typed]);

  useEffect(() => {
    const jump = (event: KeyboardEvent) => {
      if (event.key === "/" && event.target !== input.current) {
        event.preventDefault();
        input.current?.focus();
      }
    };
    addEventListener("keydown", jump);
    return () => removeEventListener("keydown", jump);
  }, []);

  return (
    <div className="search">
      <Search />
      <input
        ref={input}
        type="search"
        aria-label="Search"
        aria-keyshortcuts="/"
        placeholder="Search by name or user"
        maxLength={253}
        value={typed ?? value}
        onChange={(event) => setTyped(event.target.value)}
      />
      <kbd>/</kbd>
    </div>
  );
}
