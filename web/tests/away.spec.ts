import { expect } from "@playwright/test";
import { setting, test } from "./page";

test("says that the manager is away", async ({ page }) => {
  await page.goto(setting("ALLOT_TENANT_LINK"));
  await expect(page.getByRole("alert")).toContainText("The manager is away");
});
