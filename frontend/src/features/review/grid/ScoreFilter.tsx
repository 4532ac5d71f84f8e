import type { SearchChanges } from "@/hooks/useSearchState";
import { useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { messages } from "../messages";
import type { Filters } from "../state/queue";
import styles from "./grid.module.css";

export function ScoreFilter({
  filters,
  onChange,
}: {
  filters: Filters;
  onChange: (changes: SearchChanges) => void;
}) {
  const text = useMessages(messages);
  const common = useMessages(commonMessages);
  const minimum = Number(filters.min || 0);
  const maximum = Number(filters.max || 1);
  const setRange = (min: number, max: number) =>
    onChange({ min: min > 0 ? min : null, max: max < 1 ? max : null });
  const sliderProps = { type: "range", min: 0, max: 1, step: 0.01 };
  return (
    <div className={`row ${styles.scores}`}>
      <span className="muted">{common.score}</span>
      <input
        {...sliderProps}
        aria-label={text.minScore}
        value={minimum}
        onChange={({ target }) =>
          setRange(target.valueAsNumber, Math.max(maximum, target.valueAsNumber))
        }
      />
      <span>{`${minimum.toFixed(2)} – ${maximum.toFixed(2)}`}</span>
      <input
        {...sliderProps}
        aria-label={text.maxScore}
        value={maximum}
        onChange={({ target }) =>
          setRange(Math.min(minimum, target.valueAsNumber), target.valueAsNumber)
        }
      />
    </div>
  );
}
