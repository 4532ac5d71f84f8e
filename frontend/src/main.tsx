import "@fontsource-variable/inter/wght.css";
import "./styles/tokens.css";
import "./styles/base.css";
import { QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { BrowserRouter } from "react-router";
import { applicationQuery } from "./api/application";
import { startLiveUpdates } from "./api/liveUpdates";
import { queryClient } from "./api/queryClient";
import { applyPreferences } from "./app/preferences";
import { prefetchPage, Shell } from "./app/Shell";
import { QueryBoundary } from "./ui/QueryBoundary";

// React keeps a loading state on screen for at least 300 ms, so wait briefly for the data instead.
const PREFETCH_TIMEOUT_MS = 700;

startLiveUpdates();
Promise.all([
  queryClient.prefetchQuery(applicationQuery),
  Promise.race([
    prefetchPage(location.pathname),
    new Promise((resolve) => setTimeout(resolve, PREFETCH_TIMEOUT_MS)),
  ]),
]).then(() => {
  applyPreferences();
  // Without transitions, each navigation renders before the next key press is handled.
  createRoot(document.getElementById("root") as HTMLElement).render(
    <StrictMode>
      <QueryClientProvider client={queryClient}>
        <BrowserRouter useTransitions={false}>
          <QueryBoundary>
            <Shell />
          </QueryBoundary>
        </BrowserRouter>
      </QueryClientProvider>
    </StrictMode>,
  );
});
