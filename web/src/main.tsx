// The page. views/ has a folder for each view, parts/ what they share, api/ the calls to the server, and text/ how
// amounts and times are written.
import { QueryClient, QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { App } from "./App";
import { takeToken } from "./api/client";
import { applyTheme } from "./parts/ThemeButton";
import "./styles/base.css";
import "./styles/parts.css";
import "./styles/controls.css";
import "./styles/timeline.css";
import "./styles/views.css";

takeToken();
applyTheme();

// Loopback answers even while the browser thinks that it is offline.
const client = new QueryClient({
  defaultOptions: { queries: { networkMode: "always", gcTime: 60_000 }, mutations: { networkMode: "always" } },
});

createRoot(document.getElementById("root") as HTMLElement).render(
  <StrictMode>
    <QueryClientProvider client={client}>
      <App />
    </QueryClientProvider>
  </StrictMode>,
);
