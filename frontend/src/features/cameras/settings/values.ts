const REDACTION_MARK = "…";

/** Return the keys of `current` that differ from `initial`. An emptied key becomes null. */
export function findChanges<T extends object>(initial: T, current: T): T {
  const normalize = (value: unknown) => (value === "" ? null : (value ?? null));
  const changes = Object.entries(current)
    .map(([key, value]) => [key, normalize(value)] as const)
    .filter(
      ([key, value]) =>
        JSON.stringify(value) !== JSON.stringify(normalize(initial[key as keyof T])),
    );
  return Object.fromEntries(changes) as T;
}

/** Return whether the server has replaced `value` by its scheme and host. */
export function isRedacted(value?: string | null): value is string {
  return value?.endsWith(REDACTION_MARK) ?? false;
}

/** Return `url` with the login, which is encoded so that it may contain any character. */
export function insertLogin(url: string, user: string, password: string): string {
  if (!user && !password) return url.trim();
  const login = `${encodeURIComponent(user)}:${encodeURIComponent(password)}@`;
  return url.trim().replace(/:\/\/([^/]*@)?/, () => `://${login}`);
}
