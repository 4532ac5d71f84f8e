import type { Schemas } from "@/api/client";
import { useClassNames } from "@/api/run";
import { useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { formatCount } from "@/i18n/format";
import { messages } from "../messages";
import styles from "./events.module.css";

const HOURS = Array.from({ length: 24 }, (_, hour) => hour);

interface HourlyTableProps {
  rows: Schemas["HourlyCounts"][];
  hasCameraColumn?: boolean;
}

/** A heat map of events by class and hour of the day. */
export function HourlyTable({ rows, hasCameraColumn }: HourlyTableProps) {
  const text = useMessages(messages);
  const common = useMessages(commonMessages);
  const getClassName = useClassNames();
  const maxCount = Math.max(...rows.map(({ counts }) => Math.max(...counts)));
  return (
    <div className={styles.hourly}>
      <table aria-label={text.byHour}>
        <thead>
          <tr>
            {hasCameraColumn && <th data-name>{text.camera}</th>}
            <th data-name>{hasCameraColumn ? common.class : text.byHour}</th>
            {HOURS.map((hour) => (
              <th key={hour}>{hour}</th>
            ))}
            <th>{text.total}</th>
          </tr>
        </thead>
        <tbody>
          {rows.map(({ camera, label, counts }) => (
            <tr key={`${camera}\n${label}`}>
              {hasCameraColumn && <th data-name>{camera}</th>}
              <th data-name>{getClassName(label)}</th>
              {HOURS.map((hour) => (
                <td key={hour} style={{ "--level": `${(50 * (counts[hour] ?? 0)) / maxCount}%` }}>
                  {counts[hour] || ""}
                </td>
              ))}
              <th>{formatCount(counts.reduce((sum, count) => sum + count))}</th>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
