import { useClassNames } from "@/api/run";
import { languageStore, useMessages } from "@/i18n";
import { messages } from "./messages";

/** Format a time in the browser's time zone, without the parts of the date that `now` shares. */
export function formatRecentTime(isoTime: string, now = new Date()): string {
  const time = new Date(isoTime);
  const isToday = time.toDateString() === now.toDateString();
  return time.toLocaleString(languageStore.get(), {
    year: time.getFullYear() === now.getFullYear() ? undefined : "numeric",
    ...(isToday ? { second: "2-digit" } : { month: "short", day: "numeric" }),
    hour: "2-digit",
    minute: "2-digit",
    hourCycle: "h23",
  });
}

/** Format a time of today as hours and minutes, and an earlier one as a numeric date. */
export function formatCompactTime(isoTime: string, now = new Date()): string {
  const time = new Date(isoTime);
  return time.toDateString() === now.toDateString()
    ? time.toLocaleTimeString(languageStore.get(), { timeStyle: "short", hourCycle: "h23" })
    : time.toLocaleDateString(languageStore.get(), { dateStyle: "short" });
}

/** Return a function that names the class of a hazard, a camera fault or a storage fault. */
export function useEventNames(): (label: string) => string {
  const getClassName = useClassNames();
  const { storageFaults } = useMessages(messages);
  return (label) => storageFaults[label as keyof typeof storageFaults] ?? getClassName(label);
}
