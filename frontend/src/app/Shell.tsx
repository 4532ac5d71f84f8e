import { SearchX, WifiOff } from "lucide-react";
import { matchRoutes, Navigate, type RouteObject, useLocation, useRoutes } from "react-router";
import { applicationQuery, useApplication } from "@/api/application";
import { connectionStore } from "@/api/liveUpdates";
import { queryClient } from "@/api/queryClient";
import { buildRunPath, createRunQuery } from "@/api/run";
import { useStore } from "@/hooks/store";
import { useMessages } from "@/i18n";
import { LinkButton } from "@/ui/Button";
import { EmptyState } from "@/ui/EmptyState";
import { QueryBoundary } from "@/ui/QueryBoundary";
import { Toaster } from "@/ui/toasts";
import { features, listNavigationEntries, type RouteHandle } from "./features";
import { messages } from "./messages";
import { DefaultRunTab, RunLayout } from "./RunLayout";
import styles from "./Shell.module.css";
import { Sidebar } from "./Sidebar";

function StartPage() {
  const application = useApplication();
  const path = application.run_id
    ? buildRunPath(application.run_id)
    : listNavigationEntries(application)[0]?.path;
  return path && <Navigate to={path} replace />;
}

async function prefetchStartPage(): Promise<void> {
  await queryClient.prefetchQuery(applicationQuery);
  const runId = queryClient.getQueryData(applicationQuery.queryKey)?.run_id;
  if (runId) await prefetchPage(buildRunPath(runId, "review"));
}

function NotFoundPage() {
  const text = useMessages(messages);
  return (
    <EmptyState icon={SearchX} title={text.pageNotFound}>
      <LinkButton to="/">{text.goHome}</LinkButton>
    </EmptyState>
  );
}

const ROUTES: RouteObject[] = [
  { index: true, Component: StartPage, handle: { prefetch: prefetchStartPage } },
  ...features.flatMap(({ routes = [] }) => routes),
  {
    path: "runs/:runId",
    Component: RunLayout,
    handle: {
      prefetch: ({ runId = "" }) => queryClient.prefetchQuery(createRunQuery(runId)),
    } satisfies RouteHandle,
    children: [
      { index: true, Component: DefaultRunTab },
      ...features.flatMap(({ runRoutes = [] }) => runRoutes),
    ],
  },
  { path: "*", Component: NotFoundPage },
];

/** Load the data of the page at `pathname` in parallel, instead of one nested route at a time. */
export async function prefetchPage(pathname: string): Promise<void> {
  const matches = matchRoutes(ROUTES, pathname) ?? [];
  await Promise.all(
    matches.map(({ route, params }) => (route.handle as RouteHandle | undefined)?.prefetch(params)),
  );
}

export function Shell() {
  const text = useMessages(messages);
  const { isConnected } = useStore(connectionStore);
  const { pathname } = useLocation();
  const page = useRoutes(ROUTES);
  return (
    <div className={styles.shell}>
      <a href="#content" className={styles.skipLink}>
        {text.skipToContent}
      </a>
      <Sidebar />
      <main id="content" tabIndex={-1} className={styles.content}>
        {!isConnected && (
          <p className={`row ${styles.banner}`} role="alert">
            <WifiOff />
            {text.disconnected}
          </p>
        )}
        <QueryBoundary resetKey={pathname}>{page}</QueryBoundary>
      </main>
      <Toaster />
    </div>
  );
}
