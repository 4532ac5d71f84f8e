import { languageStore } from "@/i18n";

const COUNT_FORMAT = new Intl.NumberFormat("en");
const BYTE_UNITS = ["B", "kB", "MB", "GB", "TB"];

export function formatCount(count: number): string {
  return COUNT_FORMAT.format(count);
}

/** Return an English count with its noun, such as "1 photo" or "1,200 photos". */
export function pluralize(count: number, singular: string, plural = `${singular}s`): string {
  return `${formatCount(count)} ${count === 1 ? singular : plural}`;
}

export function formatDate(isoTime: string): string {
  return isoTime.slice(0, "YYYY-MM-DD".length);
}

/** Format a time in the browser's time zone. A time without an offset is shown as it is. */
export function formatDateTime(isoTime: string): string {
  return new Date(isoTime).toLocaleString(languageStore.get(), {
    dateStyle: "medium",
    timeStyle: "short",
    hourCycle: "h23",
  });
}

export function formatBytes(byteCount: number): string {
  const exponent = Math.floor(Math.log10(Math.max(byteCount, 1)) / 3);
  return `${Number((byteCount / 1000 ** exponent).toPrecision(3))} ${BYTE_UNITS[exponent]}`;
}
