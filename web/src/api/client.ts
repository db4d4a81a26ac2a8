import type { actions, history, question, snapshot, web } from "./types";

type Nothing = Record<string, never>;

/** What the server can be asked, as listed in pkg/internal/server/web/handler.go. */
export interface Topics {
  self: { query: Nothing; answer: question.Self };
  cluster: { query: question.ClusterQuery; answer: question.Cluster };
  workers: { query: Nothing; answer: question.Workers };
  queue: { query: question.QueueQuery; answer: question.Queue };
  jobs: { query: question.JobsQuery; answer: question.JobList };
  job: { query: question.JobQuery; answer: question.JobDetail };
  history: { query: history.JobsQuery; answer: history.JobList };
  usage: { query: history.UsageQuery; answer: history.Usage };
  choices: { query: snapshot.Ref; answer: web.Choices };
}

/** Why there is no answer. `Disconnected` means that the page's own server did not answer. */
export interface Problem {
  failure: question.Failure | "Disconnected";
  message: string;
}

export type Reply<T> = { data: T; problem?: undefined } | { data?: undefined; problem: Problem };

const tokenKey = "token";

/** Moves the token of "allot ui" out of the address, into storage that only this host and port can read. */
export function takeToken(): void {
  const token = new URLSearchParams(location.hash.slice(1)).get(tokenKey);
  if (token) {
    localStorage.setItem(tokenKey, token);
    window.history.replaceState(null, "", location.pathname + location.search);
  }
}

// The link of a later start on the same port changes only the fragment, and so loads no page.
addEventListener("hashchange", takeToken);

async function call<T>(path: string, request: RequestInit): Promise<Reply<T>> {
  const headers = new Headers(request.headers);
  const token = localStorage.getItem(tokenKey);
  if (token) {
    headers.set("Authorization", `Bearer ${token}`);
  }
  try {
    // A sign-in proxy redirects once its session has ended, and only a whole page can follow that.
    const response = await fetch(`/api/${path}`, { ...request, headers, redirect: "manual" });
    const body = await response.json().catch(() => undefined);
    if (response.ok && body) {
      return { data: body };
    }
    if (body?.failure) {
      return { problem: body };
    }
    if (response.type === "opaqueredirect" || response.status === 401 || response.status === 403) {
      return { problem: { failure: "Unauthenticated", message: "reload the page to sign in again" } };
    }
    return { problem: { failure: "Disconnected", message: `its reply had the status ${response.status}` } };
  } catch {
    return { problem: { failure: "Disconnected", message: 'if "allot ui" has ended, start it again' } };
  }
}

export function ask<T extends keyof Topics>(topic: T, query: Topics[T]["query"], signal: AbortSignal) {
  return call<Topics[T]["answer"]>(`${topic}?${new URLSearchParams({ q: JSON.stringify(query) })}`, { signal });
}

export function act(order: web.Order) {
  return call<actions.Result>("action", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(order),
  });
}
