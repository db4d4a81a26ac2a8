import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { ask, type Problem, type Topics } from "./client";

/** While it loads, an answer has neither data nor a problem. With both, the data is the last that came, at `time`. */
export interface Answer<T> {
  data?: T;
  time?: number;
  problem?: Problem;
}

/** The milliseconds between two questions. A view stays far below the 20 a second that the manager allows a user. */
export const pace = { live: 1000, steady: 3000, slow: 20_000 };

/** After these, what was shown is not merely old: it is gone, or no longer the visitor's to see. */
const final: Problem["failure"][] = ["Unauthenticated", "Forbidden", "NotFound", "Invalid", "HistoryOff"];

interface Options {
  every?: number;
  enabled?: boolean;
  /** Shows the answer to the last query until the new one comes, so that a filter does not blank its list. */
  smooth?: boolean;
}

/** Asks a question again and again, while the tab is visible. */
export function useAnswer<T extends keyof Topics>(
  topic: T,
  query: Topics[T]["query"],
  { every = pace.live, enabled = true, smooth = false }: Options = {},
): Answer<Topics[T]["answer"]> {
  type Result = Answer<Topics[T]["answer"]>;
  const { data } = useQuery<Result>({
    queryKey: [topic, query],
    // A problem is returned and not thrown. The library forgets an error at each new attempt, so it would flicker.
    queryFn: async ({ client, queryKey, signal }) => {
      const reply = await ask(topic, query, signal);
      if (!reply.problem) {
        return { data: reply.data, time: Date.now() };
      }
      const last = final.includes(reply.problem.failure) ? undefined : client.getQueryData<Result>(queryKey);
      return { ...last, problem: reply.problem };
    },
    refetchInterval: ({ state }) => (state.data?.problem ? pace.steady : every),
    placeholderData: smooth ? keepPreviousData : undefined,
    enabled,
  });
  return (enabled && data) || {};
}
