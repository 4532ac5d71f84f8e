import { useCallback } from "react";
import { useLocation, useNavigate, useSearchParams } from "react-router";

export type SearchChanges = Record<string, string | number | null | undefined>;

/** Return the query string `search` with `changes`. An empty value removes its parameter. */
export function buildSearch(changes: SearchChanges, search = ""): string {
  const parameters = new URLSearchParams(search);
  for (const [name, value] of Object.entries(changes)) {
    if (value === undefined || value === null || value === "") parameters.delete(name);
    else parameters.set(name, String(value));
  }
  return parameters.size > 0 ? `?${parameters}` : "";
}

/** Read a parameter from the address bar, which can be ahead of the last render. */
export function readSearchParameter(name: string): string | null {
  return new URLSearchParams(location.search).get(name);
}

/** Keep view state in the URL. Pass `replace` for changes that the Back button should skip. */
export function useSearchState() {
  const [parameters] = useSearchParams();
  const navigate = useNavigate();
  const { pathname } = useLocation();
  const updateSearch = useCallback(
    (changes: SearchChanges, options?: { replace: boolean }) => {
      if (location.pathname !== pathname) return; // A late callback of a page that was left.
      navigate({ search: buildSearch(changes, location.search) }, options);
    },
    [navigate, pathname],
  );
  return [parameters, updateSearch] as const;
}
