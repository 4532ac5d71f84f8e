import { NavLink, Outlet, useLocation, useParams } from "react-router";
import { useRunId } from "@/api/run";
import { useLanguage, useMessages } from "@/i18n";
import { formatCount } from "@/i18n/format";
import { Badge } from "@/ui/Badge";
import { Notice } from "@/ui/Notice";
import { Toolbar } from "@/ui/Page";
import { QueryBoundary } from "@/ui/QueryBoundary";
import { buildConsolePath, useConsole } from "../api";
import { formatRecentTime, useEventNames } from "../format";
import { messages } from "../messages";
import styles from "./console.module.css";
import { WatchControls, WatchErrorNotice, WatchStatus } from "./WatchControls";

function ConsoleNotices() {
  const text = useMessages(messages);
  const language = useLanguage();
  const getEventName = useEventNames();
  const { is_running, is_supervised, stop_time, storage_faults, config_error } = useConsole();
  return (
    <div className={styles.notices}>
      {is_supervised && <WatchErrorNotice />}
      {!is_running && (
        <Notice tone="warning">
          {stop_time ? text.stoppedSince(formatRecentTime(stop_time)) : text.stopped}{" "}
          {!is_supervised && text.startCommand}
        </Notice>
      )}
      {storage_faults.map((label) => (
        <Notice key={label} tone="danger">
          <strong>{getEventName(label)}</strong> {text.storageAdvice}
        </Notice>
      ))}
      {is_running && config_error && (
        <Notice tone="warning">
          {text.configRefused} {config_error[language]}
        </Notice>
      )}
    </div>
  );
}

export function ConsoleLayout() {
  const text = useMessages(messages);
  const runId = useRunId();
  const state = useConsole();
  const { pathname } = useLocation();
  const isOnCameraPage = "cameraId" in useParams();
  const problemCount = state.failed_delivery_count + state.retrying_delivery_count;
  return (
    <>
      <Toolbar>
        <nav className={styles.pages} aria-label={text.console}>
          {Object.entries(text.pages).map(([page, title]) => (
            <NavLink
              key={page}
              end={!isOnCameraPage}
              to={buildConsolePath(runId, page === "live" ? undefined : page)}
            >
              {title}
              {page === "deliveries" && problemCount > 0 && (
                <Badge tone={state.failed_delivery_count > 0 ? "danger" : "warning"}>
                  {formatCount(problemCount)}
                </Badge>
              )}
            </NavLink>
          ))}
        </nav>
        <span className="grow" />
        {state.is_supervised ? (
          <WatchControls />
        ) : (
          <WatchStatus state={state.is_running ? "running" : "stopped"} />
        )}
      </Toolbar>
      <ConsoleNotices />
      <QueryBoundary resetKey={pathname}>
        <Outlet />
      </QueryBoundary>
    </>
  );
}
