import { useMutation } from "@tanstack/react-query";
import { Play, X } from "lucide-react";
import type { ReactNode } from "react";
import { api, unwrap } from "@/api/client";
import { describeError } from "@/api/errors";
import { isJobActive, type Job, refreshJobs } from "@/api/jobs";
import { defineMessages, useLanguage, useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { formatCount, formatDateTime } from "@/i18n/format";
import { Badge } from "./Badge";
import { Button } from "./Button";
import { Notice } from "./Notice";
import { ProgressBar } from "./ProgressBar";
import type { Tone } from "./tone";

const messages = defineMessages({
  en: {
    states: {
      queued: "Queued",
      running: "Running",
      succeeded: "Finished",
      failed: "Failed",
      cancelled: "Cancelled",
    },
    translateStage: (stage: string): string | undefined => stage || undefined,
    resume: "Resume",
    warnings: (count: number) => `Warnings: ${count}`,
  },
  zh: {
    states: {
      queued: "排队中",
      running: "处理中",
      succeeded: "已完成",
      failed: "失败",
      cancelled: "已取消",
    },
    translateStage: (stage) =>
      ({
        Inspecting: "正在检测",
        Videos: "正在检测视频",
        Linking: "正在关联检出",
        Drawing: "正在绘图",
        "Writing reports": "正在生成报告",
        Cropping: "正在截取特写",
        Rechecking: "正在复查",
        Checking: "正在检查照片",
        Encoding: "正在提取特征",
        "Preparing the model file": "正在准备模型文件",
        "Reading unlabelled photos": "正在读取未标注照片",
        Teaching: "正在训练",
        Comparing: "正在对比",
      })[stage],
    resume: "继续",
    warnings: (count) => `${count} 条警告`,
  },
});

const JOB_TONES: Record<Job["state"], Tone> = {
  queued: "neutral",
  running: "accent",
  succeeded: "success",
  failed: "danger",
  cancelled: "neutral",
};

export function JobBadge({ job }: { job: Job }) {
  const text = useMessages(messages);
  const isRunning = job.state === "running";
  return (
    <Badge tone={JOB_TONES[job.state]}>
      {(isRunning && text.translateStage(job.stage)) || text.states[job.state]}
      {isRunning && job.total > 0 && ` ${Math.floor((100 * job.done) / job.total)}%`}
    </Badge>
  );
}

/** A job's state, progress and errors, with buttons to cancel or resume it, and `children`. */
export function JobProgress({
  job,
  title = job.name,
  children,
}: {
  job: Job;
  title?: string;
  children?: ReactNode;
}) {
  const text = useMessages(messages);
  const common = useMessages(commonMessages);
  const language = useLanguage();
  const isActive = isJobActive(job);
  const { mutate, isPending } = useMutation({
    mutationFn: (action: "cancel" | "resume") =>
      unwrap(api.POST(`/api/jobs/{job_id}/${action}`, { params: { path: { job_id: job.id } } })),
    onSettled: refreshJobs,
  });
  return (
    <article className="stack" aria-label={title}>
      <div className="row">
        <strong className="truncate">{title}</strong>
        <JobBadge job={job} />
        <span className="muted grow truncate">
          {isActive && job.total > 1
            ? `${formatCount(Math.floor(job.done))} / ${formatCount(job.total)}`
            : formatDateTime(job.finished ?? job.created)}
        </span>
        {children}
        {isActive && (
          <Button icon={X} isBusy={isPending} onClick={() => mutate("cancel")}>
            {common.cancel}
          </Button>
        )}
        {(job.state === "failed" || job.state === "cancelled") && (
          <Button icon={Play} isBusy={isPending} onClick={() => mutate("resume")}>
            {text.resume}
          </Button>
        )}
      </div>
      {isActive && (
        <ProgressBar label={title} value={job.total > 0 ? job.done : undefined} max={job.total} />
      )}
      {job.error && <Notice tone="danger">{describeError(job.error)}</Notice>}
      {job.warnings.length > 0 && (
        <details className="muted">
          <summary>{text.warnings(job.warnings.length)}</summary>
          {job.warnings.map((warning) => (
            <p key={warning.en}>{warning[language]}</p>
          ))}
        </details>
      )}
    </article>
  );
}
