import { useEffect, useRef } from "react";
import { useSearchState } from "@/hooks/useSearchState";
import { useShortcuts } from "@/hooks/useShortcuts";

const DEBOUNCE_MS = 250;

/** A field for the URL's `search` parameter, which the key "/" focuses. It resets `offset`. */
export function SearchInput({ label }: { label: string }) {
  const [parameters, updateSearch] = useSearchState();
  const searchText = parameters.get("search") ?? "";
  const ref = useRef<HTMLInputElement>(null);
  const timer = useRef<ReturnType<typeof setTimeout>>(undefined);
  // The field is uncontrolled, because a value that lags behind breaks input methods.
  useEffect(() => {
    if (ref.current && ref.current !== document.activeElement) ref.current.value = searchText;
  }, [searchText]);
  useEffect(() => () => clearTimeout(timer.current), []);
  useShortcuts({ "/": () => ref.current?.focus() });
  return (
    <input
      ref={ref}
      type="search"
      maxLength={200}
      aria-label={label}
      placeholder={label}
      onChange={({ target }) => {
        clearTimeout(timer.current);
        timer.current = setTimeout(
          () => updateSearch({ search: target.value.trim(), offset: null }, { replace: true }),
          DEBOUNCE_MS,
        );
      }}
    />
  );
}
