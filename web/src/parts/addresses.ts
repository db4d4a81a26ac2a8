import { useSearchParams } from "wouter";
import type { snapshot } from "../api/types";

type Parameters = Record<string, string | undefined>;

function withQuery(path: string, parameters: Parameters): string {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(parameters)) {
    if (value) {
      query.set(name, value);
    }
  }
  return query.size > 0 ? `${path}?${query}` : path;
}

export const queueAddress = (name: string) => `/queues/${encodeURIComponent(name)}`;
export const jobsAddress = (filter: Parameters) => withQuery("/jobs", filter);

/** With a UID, it is the address of the job's record in the history, which outlives the job and its name. */
export function jobAddress({ namespace = "", kind, name }: snapshot.Ref, uid?: string): string {
  return withQuery(`/jobs/${[namespace, kind, name].map(encodeURIComponent).join("/")}`, { uid });
}

/** A view's settings are in its address, so that it can be bookmarked and sent to others. */
export function useSettings() {
  const [parameters, setParameters] = useSearchParams();
  return {
    get: (name: string) => parameters.get(name) || undefined,
    /** Returns the setting if it is one of the choices, and otherwise the first of them. */
    oneOf: <T extends string>(name: string, choices: readonly [T, ...T[]]): T =>
      choices.find((choice) => choice === parameters.get(name)) ?? choices[0],
    set: (changes: Parameters, replace = false) =>
      setParameters(withQuery("", { ...Object.fromEntries(parameters), ...changes }), { replace }),
  };
}

export type Settings = ReturnType<typeof useSettings>;
