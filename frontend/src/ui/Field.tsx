import type { ComponentProps, ReactNode } from "react";
import styles from "./Field.module.css";

interface FieldProps {
  label: string;
  hint?: string;
  shortcut?: string;
  /** One native input, select or textarea. */
  children: ReactNode;
}

export function Field({ label, hint, shortcut, children }: FieldProps) {
  return (
    <div className={styles.field}>
      {/* biome-ignore lint/a11y/noLabelWithoutControl: `children` is the control. */}
      <label>
        <span className={styles.label} data-shortcut={shortcut}>
          {label}
        </span>
        {children}
      </label>
      {hint && <small className="muted">{hint}</small>}
    </div>
  );
}

/** A labelled group of several controls. */
export function FieldGroup({ label, hint, children }: Omit<FieldProps, "shortcut">) {
  return (
    <fieldset className={styles.field}>
      <legend className={styles.label}>{label}</legend>
      {children}
      {hint && <small className="muted">{hint}</small>}
    </fieldset>
  );
}

export type Option = readonly [value: string, text: string];

interface SelectProps extends Omit<ComponentProps<"select">, "onChange"> {
  options: readonly Option[];
  onChange: (value: string) => void;
}

/** A drop-down. Escape or a choice with the pointer returns the keys to the shortcuts. */
export function Select({ options, onChange, ...props }: SelectProps) {
  return (
    <select
      {...props}
      onPointerDown={({ currentTarget }) => currentTarget.toggleAttribute("data-clicked", true)}
      onKeyDown={({ currentTarget, key }) => {
        currentTarget.toggleAttribute("data-clicked", false);
        if (key === "Escape") currentTarget.blur();
      }}
      onChange={({ currentTarget }) => {
        onChange(currentTarget.value);
        if (currentTarget.hasAttribute("data-clicked")) currentTarget.blur();
      }}
    >
      {options.map(([value, text]) => (
        <option key={value} value={value}>
          {text}
        </option>
      ))}
    </select>
  );
}
