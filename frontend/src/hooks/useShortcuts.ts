import { useEffect, useEffectEvent } from "react";

/** Handlers by key name, such as "c", "shift+l", "ctrl+z" or "arrowdown". */
export type Shortcuts = Record<string, (() => unknown) | undefined>;

type KeyPress = Pick<KeyboardEvent, "key" | "code" | "ctrlKey" | "metaKey" | "altKey" | "shiftKey">;

// Other keys ignore auto-repeat, so that a held key cannot decide a series of findings.
const REPEATABLE_KEY = /^([jk+=-]|(shift\+)?arrow\w+)$/;
// Browsers drop history updates above about ten per second.
const REPEAT_INTERVAL_MS = 110;
let lastKeyTime = 0;

export function getKeyName(event: KeyPress): string {
  // An active input method reports every letter as "Process", so use the physical key.
  const key = event.key === "Process" ? event.code.replace(/^(Key|Digit)/, "") : event.key;
  const isSymbol = /^[^a-z]$/i.test(key); // Shift is already part of "?" and "+".
  return [
    (event.ctrlKey || event.metaKey) && "ctrl",
    event.altKey && "alt",
    event.shiftKey && !isSymbol && "shift",
    key.toLowerCase(),
  ]
    .filter(Boolean)
    .join("+");
}

function isHandledByTarget({ target, key }: KeyboardEvent): boolean {
  if (!(target instanceof Element)) return false;
  const isActivation = key === "Enter" || key === " ";
  if (target.matches("input[type=range]")) return key.startsWith("Arrow");
  return (
    target.closest("input:not([type=checkbox]), textarea, select") !== null ||
    (isActivation && target.matches("button, a, input, summary"))
  );
}

/**
 * Bind keys for the whole page, except in form controls and while a dialog is open.
 * With `hasPriority`, they take precedence over other bindings of the same keys.
 */
export function useShortcuts(shortcuts: Shortcuts, { hasPriority = false } = {}): void {
  const handleKeyDown = useEffectEvent((event: KeyboardEvent) => {
    if (event.defaultPrevented || !event.key || document.querySelector("dialog[open]")) return;
    const name = getKeyName(event);
    const handler = shortcuts[name];
    if (!handler || isHandledByTarget(event)) return;
    event.preventDefault();
    const isTooSoon = event.timeStamp - lastKeyTime < REPEAT_INTERVAL_MS;
    if (event.repeat && (isTooSoon || !REPEATABLE_KEY.test(name))) return;
    lastKeyTime = event.timeStamp;
    handler();
  });
  useEffect(() => {
    const listener = (event: KeyboardEvent) => handleKeyDown(event);
    addEventListener("keydown", listener, hasPriority);
    return () => removeEventListener("keydown", listener, hasPriority);
  }, [hasPriority]);
}
