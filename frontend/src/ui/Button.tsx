import type { LucideIcon } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";
import { Link } from "react-router";
import styles from "./Button.module.css";
import { Spinner } from "./Spinner";

interface Appearance {
  variant?: "default" | "primary" | "success" | "danger" | "ghost";
  icon?: LucideIcon;
  /** The accessible name and tooltip. A button without children requires it. */
  label?: string;
  /** The key to display. Bind it with `useShortcuts`. */
  shortcut?: string;
  isBusy?: boolean;
  children?: ReactNode;
}

function buildProps<T extends Appearance>(props: T) {
  const { variant = "default", icon: Icon, label, shortcut, isBusy, children, ...rest } = props;
  return {
    className: styles.button,
    "data-variant": variant,
    "data-icon-only": children ? undefined : "",
    "aria-label": label,
    "aria-keyshortcuts": shortcut,
    title: label && shortcut ? `${label} (${shortcut})` : label,
    ...rest,
    children: (
      <>
        {isBusy ? <Spinner /> : Icon && <Icon />}
        {children}
        {children && shortcut && <kbd aria-hidden>{shortcut}</kbd>}
      </>
    ),
  };
}

export function Button(props: Appearance & ComponentProps<"button">) {
  return <button type="button" {...buildProps(props)} disabled={props.disabled || props.isBusy} />;
}

/** A link to a route of the application. */
export function LinkButton(props: Appearance & ComponentProps<typeof Link>) {
  return <Link {...buildProps(props)} />;
}

/** A link to a file on the server. */
export function AnchorButton(props: Appearance & ComponentProps<"a">) {
  return <a {...buildProps(props)} />;
}
