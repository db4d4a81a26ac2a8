// The page on a real cluster, which test/e2e/ui sets up. All that the tenant must not learn has "secret" in its name.
import { readFile } from "node:fs/promises";
import { expect, type Page } from "@playwright/test";
import { expectAccessible, setting, test } from "./page";

const link = (page: Page, name: string) => page.getByRole("link", { name, exact: true });
const region = (page: Page, name: string) => page.getByRole("region", { name });
const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });

/** Collects the body of every reply of the server's API. */
function listen(page: Page): string[] {
  const bodies: string[] = [];
  page.on("requestfinished", async (request) => {
    if (request.url().includes("/api/")) {
      // The body has gone if the page was left meanwhile.
      const body = request.response().then((response) => response?.text());
      bodies.push((await body.catch(() => "")) ?? "");
    }
  });
  return bodies;
}

test("a tenant sees every view, changes a job, and learns no name of another namespace", async ({ page }) => {
  const replies = listen(page);
  const markup = setting("ALLOT_MARKUP_USER");
  await page.goto(setting("ALLOT_TENANT_LINK"));

  await test.step("Cluster", async () => {
    await expect(region(page, "Queues")).toContainText(/vision.*4 of 4 GPUs.*2 running.*2 waiting/);
    await expect(page.getByText("beside 1 that you may not see")).toBeVisible();
    expect(page.url()).not.toContain("token");
    await expectAccessible(page);
  });

  await test.step("Queue", async () => {
    await link(page, "vision").click();
    await expect(page.getByRole("link", { name: /^train, tenant · 2 GPUs, Running from/ })).toBeVisible();
    await expect(page.getByRole("link", { name: /^tune, tenant · 4 GPUs, Booked from/ })).toBeVisible();
    await expect(region(page, "Shares by user")).toContainText("Someone in another namespace");
    await expect(region(page, "Shares by user")).toContainText(markup);
    await expect(region(page, "Budgets")).toContainText("GPU-hours this month");
    await expect(page.locator("main img")).toHaveCount(0);
  });

  await test.step("Jobs", async () => {
    await link(page, "Jobs").click();
    await expect(page.locator("tbody .name")).toHaveText(["train", "tune", "odd"]);
    await expectAccessible(page);
    await page.getByRole("button", { name: "Job", exact: true }).click();
    await expect(page.locator("tbody .name")).toHaveText(["odd", "train", "tune"]);
    await page.keyboard.press("/");
    await page.keyboard.type("tun");
    await expect(page).toHaveURL(/\/jobs\?sort=name&search=tun$/);
    await page.reload();
    await expect(page.locator("tbody .name")).toHaveText(["tune"]);
  });

  await test.step("Job", async () => {
    await link(page, "tune").click();
    await expect(page.getByRole("main")).toContainText(/Place in line1st.*Estimated startin \dh/);
    await expect(region(page, "Why it waits")).toBeVisible();
    await expectAccessible(page);
    await button(page, "Hold").click();
    await expect(page.locator(".heading .pill")).toHaveText("Held");
    await button(page, "Release").click();
    await expect(page.locator(".heading .pill")).toHaveText("Waiting");
    await button(page, "Cancel").click();
    await expect(button(page, "Leave it")).toBeFocused();
    await expectAccessible(page);
    await button(page, "Cancel the job").click();
    await expect(page.locator(".heading .pill")).toHaveText("Cancelled");
  });

  await test.step("Ended jobs", async () => {
    await link(page, "Jobs").first().click();
    await button(page, "Ended").click();
    await expect(page.locator("tbody .name")).toHaveText(["tune", "done"]);
    await link(page, "done").click();
    await expect(region(page, "Runs and evictions")).toContainText(/Queued in main.*Started in vision.*Succeeded/);
    await expectAccessible(page);
  });

  await test.step("Usage", async () => {
    await link(page, "Usage").click();
    await button(page, "User").click();
    await expect(region(page, "By user")).toContainText(/tenant.*=1\+1|=1\+1.*tenant/);
    await expect(region(page, "GPU-hours each day").locator("svg[role]")).toBeVisible();
    const download = page.waitForEvent("download");
    await button(page, "CSV").click();
    const csv = await readFile(await (await download).path(), "utf8");
    expect(csv).toContain(`,"'=1+1",nvidia.com/gpu,`);
    replies.push(csv);
  });

  await test.step("Another namespace", async () => {
    const seen = replies.length;
    expect(seen).toBeGreaterThan(10);
    expect(replies.filter((body) => body.includes("secret"))).toEqual([]);
    // A refusal may repeat the namespace that was asked for, but tells nothing of what is in it.
    await page.goto(new URL("/jobs?namespace=secret-team", page.url()).href);
    await expect(page.getByRole("alert")).toContainText("A right is missing");
    expect(replies.slice(seen).filter((body) => /secret-(?!team)/.test(body))).toEqual([]);
  });
});

test("an administrator sees every namespace, and confirms a change to another's job", async ({ page }) => {
  await page.goto(setting("ALLOT_ADMIN_LINK"));
  await expect(link(page, "secret-queue")).toBeVisible();
  await link(page, "vision").click();
  await expect(region(page, "Shares by user")).toContainText("secret-user");
  await page.getByRole("link", { name: /^secret-job,/ }).click();
  await expect(region(page, "Pods")).toContainText(/secret-job-.*Running.*gpu-/);
  await button(page, "Hold").click();
  await expect(page.getByRole("dialog")).toContainText("This job belongs to secret-user.");
  await page.keyboard.press("Escape");
  await expect(page.getByRole("dialog")).toBeHidden();

  await link(page, "Jobs").first().click();
  await page.getByLabel("Namespace").selectOption("secret-team");
  await expect(page.locator("tbody .name")).toHaveText(["secret-job"]);
  await link(page, "Usage").click();
  await button(page, "Namespace").click();
  await expect(region(page, "By namespace")).toContainText("secret-team");
});

test("a browser that has not followed the link gets nothing", async ({ page }) => {
  await page.goto(new URL(setting("ALLOT_ADMIN_LINK")).origin);
  await expect(page.getByRole("alert")).toContainText("You are not signed in");
  await expectAccessible(page);
});
