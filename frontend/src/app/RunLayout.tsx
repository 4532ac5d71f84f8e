import { useQuery } from "@tanstack/react-query";
import { CircleAlert } from "lucide-react";
import { Link, Navigate, NavLink, Outlet, useLocation } from "react-router";
import { isJobActive, jobsQuery } from "@/api/jobs";
import { buildRunPath, countProgress, useRun } from "@/api/run";
import { useLanguage, useMessages } from "@/i18n";
import { Badge } from "@/ui/Badge";
import { JobBadge } from "@/ui/JobProgress";
import { ProgressBar } from "@/ui/ProgressBar";
import { QueryBoundary } from "@/ui/QueryBoundary";
import { features, listRunTabs } from "./features";
import { messages } from "./messages";
import styles from "./RunLayout.module.css";

export function DefaultRunTab() {
  const [tab] = listRunTabs(useRun());
  return tab && <Navigate to={tab.path} replace />;
}

function RunStatus() {
  const text = useMessages(messages);
  const { id, counts, unread_count } = useRun();
  const job = useQuery(jobsQuery).data?.findLast((job) => job.run_id === id && isJobActive(job));
  const progress = countProgress(counts);
  const progressText = text.reviewedCount(progress.value, progress.max);
  return (
    <div className={`row ${styles.status}`}>
      {features.map(({ RunIndicator }) => RunIndicator && <RunIndicator key={RunIndicator.name} />)}
      {job && <JobBadge job={job} />}
      {unread_count > 0 && (
        <Link to={buildRunPath(id, "reports")} className="row">
          <Badge tone="warning" icon={CircleAlert}>
            {text.unreadCount(unread_count)}
          </Badge>
        </Link>
      )}
      <div className={styles.progress}>
        <span className="muted" data-testid="progress">
          {progressText}
        </span>
        <ProgressBar label={progressText} {...progress} />
      </div>
    </div>
  );
}

export function RunLayout() {
  const text = useMessages(messages);
  const language = useLanguage();
  const run = useRun();
  const { pathname } = useLocation();
  return (
    <>
      <title>{`${run.name} · linepatrol`}</title>
      <header className={styles.header}>
        <h1 className="truncate" title={run.name}>
          {run.name}
        </h1>
        <nav aria-label={text.runNavigation}>
          {listRunTabs(run).map(({ path, icon: Icon, label }) => (
            <NavLink key={path} to={path} title={label[language]}>
              <Icon />
              <span>{label[language]}</span>
            </NavLink>
          ))}
        </nav>
        <RunStatus />
      </header>
      <QueryBoundary key={run.id} resetKey={pathname}>
        <Outlet />
      </QueryBoundary>
    </>
  );
}
