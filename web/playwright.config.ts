import { defineConfig } from "@playwright/test";

// test/e2e/ui runs these. It starts the cluster and the page's servers, and names them in the environment.
export default defineConfig({
  testDir: "tests",
  workers: 1,
  forbidOnly: true,
  reporter: "list",
  // Only a failure waits this long, and the machine may be busy.
  timeout: 300_000,
  expect: { timeout: 90_000 },
  use: {
    viewport: { width: 1280, height: 800 },
    locale: "en-US",
    timezoneId: "UTC",
    launchOptions: { executablePath: process.env.ALLOT_CHROMIUM },
  },
});
