// What the tests that drive a browser share.
import { AxeBuilder } from "@axe-core/playwright";
import { test as base, expect, type Page } from "@playwright/test";
import type { Problem } from "../src/api/client";
import type { Answers } from "./answers";

/** Returns a setting that test/e2e/ui passes. */
export function setting(name: string): string {
  const value = process.env[name];
  if (!value) {
    throw new Error(`${name} is not set; run these tests with "make test-e2e PKG=./test/e2e/ui"`);
  }
  return value;
}

/** Every test fails if the page throws, breaks its content security policy, or calls another origin. */
export const test = base.extend({
  page: async ({ page }, use) => {
    const faults: string[] = [];
    const origins = new Set<string>();
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("request", (request) => origins.add(new URL(request.url()).origin));
    page.on("console", (message) => {
      // The browser also logs each refusal, which some tests ask for.
      if (message.type() === "error" && !message.text().startsWith("Failed to load resource")) {
        faults.push(message.text());
      }
    });
    await use(page);
    expect(faults).toEqual([]);
    expect(origins.size, [...origins].join(" ")).toBeLessThanOrEqual(1);
  },
});

export type Mock = { [T in keyof Answers]: Answers[T] | Problem };

/** Answers the page's calls in place of its server. The mock may be changed later. */
export async function mock(page: Page, answers: Mock): Promise<void> {
  await page.unrouteAll();
  await page.route("**/api/*", (route) => {
    const url = new URL(route.request().url());
    const answer = answers[url.pathname.slice("/api/".length) as keyof Mock];
    if (typeof answer !== "function") {
      return route.fulfill({ status: 503, json: answer });
    }
    return route.fulfill({ json: answer(JSON.parse(url.searchParams.get("q") ?? "{}")) });
  });
}

/** Checks what is shown in both themes with axe, and that a phone need not scroll it sideways. */
export async function expectAccessible(page: Page): Promise<void> {
  for (const colorScheme of ["light", "dark"] as const) {
    await page.emulateMedia({ colorScheme });
    // The themes differ only in colour.
    const runOnly = colorScheme === "dark" ? ["color-contrast"] : undefined;
    const { violations } = await new AxeBuilder({ page }).options({ runOnly, resultTypes: ["violations"] }).analyze();
    const found = violations.map(({ id, nodes }) => `${id}: ${nodes[0]?.html} ${nodes[0]?.failureSummary}`);
    expect(found, `${page.url()} in the ${colorScheme} theme`).toEqual([]);
  }
  await page.setViewportSize({ width: 375, height: 800 });
  await expect.poll(() => page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(375);
  await page.setViewportSize({ width: 1280, height: 800 });
}
