// The page from the real server, with made-up answers.
import { expect } from "@playwright/test";
import { busy, empty, markup } from "./answers";
import { expectAccessible, type Mock, mock, setting, test } from "./page";

test.use({ baseURL: new URL(setting("ALLOT_ADMIN_LINK")).origin });

test("a crowded cluster shows its workers, its errors, and each job's cluster", async ({ page }) => {
  await mock(page, busy(8));
  await page.goto("/");
  await expect(page.getByRole("alert")).toContainText("1 error");
  await expect(page.getByRole("region", { name: "Problems" })).toContainText(markup);
  await expect(page.getByRole("listitem").filter({ hasText: "north" })).toContainText(
    /Disconnected.*20 of 32 GPUs free/,
  );
  await expectAccessible(page);

  await page.getByRole("link", { name: "Jobs", exact: true }).click();
  await expect(page.getByRole("row", { name: /^pretrain-0/ })).toContainText("on east");
  await expect(page.getByRole("link", { name: markup })).toBeVisible();
  await expect(page.locator("main img")).toHaveCount(0);
  await page.getByRole("button", { name: "Next" }).click();
  await expect(page.getByText("51–100 of 30,000")).toBeVisible();
});

test("the timeline works by keyboard", async ({ page }) => {
  await mock(page, busy(4));
  await page.goto("/queues/vision");
  await page.getByRole("button", { name: "7d" }).focus();
  await expectAccessible(page);
  await page.keyboard.press("Tab");
  await expect(page.locator(":focus")).toHaveAccessibleName(/^pretrain-0, researcher-1 · 16 GPUs, Running from/);
  await page.keyboard.press("ArrowRight");
  await page.keyboard.press("Enter");
  await expect(page).toHaveURL("/jobs/vision/Job/finetune-1");
  await expect(page.getByRole("main")).toBeFocused();
});

test("an empty cluster says what would fill each view", async ({ page }) => {
  await mock(page, empty);
  for (const [address, text] of Object.entries({
    "/": "This cluster has no queues yet",
    "/queues/vision": "Nothing runs or is expected to start",
    "/jobs": "No job runs or waits",
    "/jobs?search=x": "No job matches",
    "/usage": "Nothing was used in this period",
    "/nowhere": "No view has this address",
  })) {
    await page.goto(address);
    await expect(page.getByText(text)).toBeVisible();
  }
});

test("the last answer outlasts an outage, but not the right to see it", async ({ page }) => {
  const answers: Mock = busy(4);
  await mock(page, answers);
  await page.goto("/queues/vision");
  const timeline = page.getByRole("region", { name: "Timeline" });
  await expect(timeline).toBeVisible();

  answers.queue = { failure: "ManagerAway", message: "the manager is away" };
  await expect(page.getByRole("status")).toContainText("The manager is away. This is how things stood at");
  await expect(timeline).toBeVisible();
  await expect(page.getByText("Live", { exact: true })).toBeHidden();

  answers.queue = { failure: "Forbidden", message: "you may not" };
  await expect(page.getByRole("alert")).toContainText("A right is missing");
  await expect(timeline).toBeHidden();
});

test("says when the history is off, down or incomplete", async ({ page }) => {
  const answers: Mock = busy(4);
  await mock(page, answers);
  answers.history = { failure: "HistoryOff", message: "there is none" };
  await page.goto("/jobs?show=ended");
  await expect(page.getByText("These are the ended jobs that have not been deleted yet.")).toBeVisible();

  answers.usage = { failure: "HistoryDown", message: "it does not answer" };
  await page.goto("/usage");
  await expect(page.getByRole("alert")).toContainText("The history's database is down");

  answers.usage = (query) => ({
    ...busy(4).usage(query),
    gaps: [{ reason: "OutboxFull", message: "Some are missing." }],
  });
  await expect(page.getByText("The history is incomplete. Some are missing.")).toBeVisible();
  await expectAccessible(page);
});

test("a hidden tab asks nothing, and catches up when it is shown", async ({ page }) => {
  await page.clock.install();
  await mock(page, busy(4));
  await page.goto("/queues/vision");
  await expect(page.getByRole("region", { name: "Timeline" })).toBeVisible();
  const calls = await page.evaluateHandle(() => {
    const counter = { count: 0 };
    const original = fetch;
    window.fetch = (...parameters) => {
      counter.count++;
      return original(...parameters);
    };
    Object.defineProperty(document, "visibilityState", { value: "hidden", configurable: true });
    return counter;
  });
  await page.clock.runFor(30_000);
  expect(await calls.jsonValue()).toEqual({ count: 0 });

  await page.evaluate(() => {
    Reflect.deleteProperty(document, "visibilityState");
    document.dispatchEvent(new Event("visibilitychange", { bubbles: true }));
  });
  await expect.poll(() => calls.evaluate((counter) => counter.count)).toBeGreaterThan(0);
});

test("the chosen theme outlasts a reload", async ({ page }) => {
  await mock(page, empty);
  await page.goto("/");
  await page.getByRole("button", { name: "Use the dark theme" }).click();
  await page.reload();
  await expect(page.locator("html")).toHaveCSS("background-color", "rgb(13, 16, 22)");
});
