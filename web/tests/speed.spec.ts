// The browser's side of "make bench-page". It measures, and judges nothing.
import { execFile } from "node:child_process";
import { writeFile } from "node:fs/promises";
import { promisify } from "node:util";
import { type Page, test } from "@playwright/test";
import { setting } from "./page";

const rounds = 7;
const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Returns the time since the navigation began, at the first frame that has the element. */
async function shownAt(page: Page, selector: string, text = ""): Promise<number> {
  const time = await page.waitForFunction(
    ([selector, text]) => document.querySelector(selector)?.textContent?.includes(text) && performance.now(),
    [selector, text] as const,
  );
  return Number(await time.jsonValue());
}

test("measures", async ({ browser }) => {
  const link = new URL(setting("ALLOT_ADMIN_LINK"));
  const open = async (address: string) => {
    // A new context has an empty cache.
    const page = await browser.newPage();
    await page.goto(link.origin + address + link.hash, { waitUntil: "commit" });
    return page;
  };
  const figures: Record<string, number | undefined> = {};

  for (const [view, address, selector] of [
    ["cluster", "/", ".tree"],
    ["queue", "/queues/queue-0", "tbody"],
    ["jobs", "/jobs", "tbody"],
    ["job", "/jobs/bench/Job/job-0", ".columns"],
  ] as const) {
    const times: number[] = [];
    for (let round = 0; round < rounds; round++) {
      const page = await open(address);
      times.push(await shownAt(page, selector));
      await page.close();
    }
    figures[`${view}-ms`] = median(times);
  }

  // A change counts from the API server's reply to its creation, until the job heads the list.
  const page = await open("/jobs?sort=-submitted");
  await shownAt(page, "tbody");
  const times: number[] = [];
  for (let round = 0; round < rounds; round++) {
    // Changes must fall at all points between two of the page's questions.
    await page.waitForTimeout(1000 + (1000 * round) / rounds);
    const creation = promisify(execFile)(setting("ALLOT_KUBECTL"), ["create", "--validate=false", "--filename=-"]);
    creation.child.stdin?.end(setting("ALLOT_JOB").replace("NAME", `change-${round}`));
    await creation;
    const created = performance.now();
    await shownAt(page, "tbody tr", `change-${round}`);
    times.push(performance.now() - created);
  }
  figures["change-ms"] = median(times);
  figures["slowest-change-ms"] = Math.max(...times);
  await writeFile(setting("ALLOT_FIGURES"), JSON.stringify(figures));
});
