import { memo } from "react";
import { formatTowerName, useClassNames, useRun } from "@/api/run";
import type { SearchChanges } from "@/hooks/useSearchState";
import { useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { type Option, Select } from "@/ui/Field";
import { messages } from "../messages";
import type { Filters } from "../state/queue";
import type { TowerMap } from "../state/snapshot";
import styles from "./Workbench.module.css";

interface TowerSelectProps {
  towers: TowerMap;
  value: string;
  onChange: (changes: SearchChanges) => void;
}

export const TowerSelect = memo(function TowerSelect({
  towers,
  value,
  onChange,
}: TowerSelectProps) {
  const text = useMessages(messages);
  const common = useMessages(commonMessages);
  const options = [...towers.values()].map((tower): Option => [tower.id, formatTowerName(tower)]);
  return (
    <Select
      className={styles.wide}
      aria-label={common.tower}
      value={value}
      options={[["", text.allTowers], ...options]}
      onChange={(tower) => onChange({ tower })}
    />
  );
});

/** Return the classes that a finding can have, or with `isComponent` a drawn component. */
export function useClassOptions(isComponent = false): Option[] {
  const { classes } = useRun();
  const getClassName = useClassNames();
  return classes
    .filter(({ role }) => (role === "component") === isComponent)
    .map(({ name }) => [name, getClassName(name)]);
}

interface FilterControlsProps extends Omit<TowerSelectProps, "value"> {
  filters: Filters;
}

export function FilterControls({ towers, filters, onChange }: FilterControlsProps) {
  const text = useMessages(messages);
  const common = useMessages(commonMessages);
  const selects: [name: keyof Filters, label: string, options: Option[]][] = [
    ["class", common.class, [["", text.allClasses], ...useClassOptions()]],
    ["state", common.state, [["", text.allStates], ...Object.entries(common.states)]],
    ["grade", common.grade, [["", text.allGrades], ...Object.entries(common.grades)]],
    ["sort", text.order, Object.entries(text.orders)],
  ];
  return (
    <>
      <TowerSelect towers={towers} value={filters.tower} onChange={onChange} />
      {selects.map(([name, label, options]) => (
        <Select
          key={name}
          aria-label={label}
          value={filters[name]}
          options={options}
          onChange={(value) => onChange({ [name]: value })}
        />
      ))}
    </>
  );
}
