import { Drone } from "lucide-react";
import { GRADES, type Tower } from "@/api/run";
import { useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { Badge } from "./Badge";
import { GRADE_TONES } from "./tone";

/** A tower's counts by grade, and whether it must be flown again. */
export function TowerStatus({ tower: { counts, retake, worst_grade } }: { tower: Tower }) {
  const common = useMessages(commonMessages);
  return (
    <span className="row wrap">
      {GRADES.toReversed()
        .filter((grade) => counts.grades[grade] > 0)
        .map((grade) => (
          <Badge
            key={grade}
            tone={GRADE_TONES[grade]}
          >{`${common.grades[grade]} ${counts.grades[grade]}`}</Badge>
        ))}
      {retake && (
        <Badge
          tone="accent"
          icon={Drone}
        >{`${common.retake} · ${common.retakeReasons[retake]}`}</Badge>
      )}
      {!retake && !worst_grade && <span className="muted">{common.noFindings}</span>}
    </span>
  );
}
