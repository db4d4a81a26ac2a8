// The page as the chart runs it. A header stands in for the sign-in proxy.
import { expect } from "@playwright/test";
import { setting, test } from "./page";

test.use({ baseURL: setting("ALLOT_LAB"), ignoreHTTPSErrors: true });

test("each visitor of a lab sees what their own token may", async ({ page }) => {
  const visit = async (token: string, address: string) => {
    await page.setExtraHTTPHeaders(token ? { Authorization: `Bearer ${token}` } : {});
    await page.goto(address);
  };
  await visit(setting("ALLOT_TENANT_TOKEN"), "/jobs");
  await expect(page.getByRole("link", { name: "train" })).toBeVisible();
  await expect(page.getByRole("main")).not.toContainText("secret");

  await visit(setting("ALLOT_VIEWER_TOKEN"), "/jobs/vision/Job/train");
  await expect(page.getByText("You lack the right to")).toBeVisible();
  await expect(page.getByRole("button", { name: "Cancel" })).toBeHidden();

  await visit(setting("ALLOT_STRANGER_TOKEN"), "/");
  await expect(page.getByText(/You have no queue yet|A right is missing/)).toBeVisible();

  for (const token of ["", "a-token-that-the-cluster-does-not-know"]) {
    await visit(token, "/");
    await expect(page.getByRole("alert")).toContainText("You are not signed in");
  }
});
