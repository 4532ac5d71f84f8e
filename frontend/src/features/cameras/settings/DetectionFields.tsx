import type { Schemas } from "@/api/client";
import { useLanguage, useMessages } from "@/i18n";
import { Field, FieldGroup } from "@/ui/Field";
import type { CameraConfig } from "./api";
import { NumberInput } from "./fields";
import { settingsMessages } from "./messages";
import styles from "./settings.module.css";

type DetectionSettings = Schemas["DetectionSettings"];

export const DEFAULT_TIMINGS = { dwell: 0, cooldown: 30, silence: null, fps: null };
export const TIMING_KEYS = Object.keys(DEFAULT_TIMINGS) as (keyof typeof DEFAULT_TIMINGS)[];

export function listWatchedClasses({ classes }: CameraConfig, labels?: string[] | null) {
  return classes.filter(({ name, is_default }) => labels?.includes(name) ?? is_default);
}

interface DetectionFieldsProps {
  config: CameraConfig;
  value: DetectionSettings;
  /** The settings that apply where `value` has none. */
  inherited?: DetectionSettings;
  onChange: (changes: DetectionSettings) => void;
}

export function DetectionFields({ config, value, inherited = {}, onChange }: DetectionFieldsProps) {
  const text = useMessages(settingsMessages);
  const language = useLanguage();
  const labels = listWatchedClasses(config, value.classes ?? inherited.classes).map((c) => c.name);
  const thresholds = value.thresholds ?? inherited.thresholds ?? {};

  function setThreshold(label: string, threshold: number | null): void {
    const { [label]: _, ...others } = thresholds;
    onChange({ thresholds: threshold === null ? others : { ...others, [label]: threshold } });
  }

  return (
    <>
      <FieldGroup label={text.classes} hint={text.classesHint}>
        <div className={styles.classes}>
          {config.classes.map(({ name, display }) => {
            const isWatched = labels.includes(name);
            const title = display[language] ?? name;
            return (
              <div key={name} className="row">
                <label className="row grow">
                  <input
                    type="checkbox"
                    checked={isWatched}
                    disabled={isWatched && labels.length === 1}
                    onChange={() =>
                      onChange({
                        classes: isWatched ? labels.filter((l) => l !== name) : [...labels, name],
                      })
                    }
                  />
                  <span className="truncate">{title}</span>
                </label>
                <NumberInput
                  aria-label={text.threshold(title)}
                  placeholder={text.automatic}
                  min={0.01}
                  max={1}
                  disabled={!isWatched}
                  value={thresholds[name]}
                  onChange={(threshold) => setThreshold(name, threshold)}
                />
              </div>
            );
          })}
        </div>
      </FieldGroup>
      <div className={styles.pairs}>
        {TIMING_KEYS.map((key) => (
          <Field key={key} label={text.timings[key]}>
            <NumberInput
              min={key === "silence" ? 1 : 0}
              placeholder={String(inherited[key] ?? DEFAULT_TIMINGS[key] ?? text.automatic)}
              value={value[key]}
              onChange={(number) => onChange({ [key]: number })}
            />
          </Field>
        ))}
      </div>
    </>
  );
}
