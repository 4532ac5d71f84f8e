import type { ComponentProps } from "react";
import { Button } from "@/ui/Button";

// Touch screens do not always report a double tap as a second click.
const MIN_CLICK_INTERVAL_MS = 300;
let lastClickTime = -Infinity;

/** A button that decides and moves on. It ignores a double click and a held Enter key. */
export function DecisionButton({ onClick, ...props }: ComponentProps<typeof Button>) {
  return (
    <Button
      {...props}
      onKeyDown={(event) => event.repeat && event.key === "Enter" && event.preventDefault()}
      onClick={(event) => {
        const isPointerClick = event.detail > 0;
        const isTooSoon = event.timeStamp - lastClickTime < MIN_CLICK_INTERVAL_MS;
        if (isPointerClick && (event.detail > 1 || isTooSoon)) return;
        lastClickTime = event.timeStamp;
        onClick?.(event);
      }}
    />
  );
}
