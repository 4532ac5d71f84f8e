import { useSyncExternalStore } from "react";

/** A value that lives outside React. Components read it with `useStore`. */
export interface Store<T> {
  get: () => T;
  set: (value: T) => void;
  subscribe: (listener: () => void) => () => void;
}

export function createStore<T>(initialValue: T): Store<T> {
  let value = initialValue;
  const listeners = new Set<() => void>();
  return {
    get: () => value,
    set(nextValue) {
      value = nextValue;
      for (const listener of listeners) listener();
    },
    subscribe(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
  };
}

/** Create a store that is saved as JSON. In `localStorage`, all tabs share its value. */
export function createPersistentStore<T>(storage: Storage, name: string, fallback: T): Store<T> {
  const key = `linepatrol:${name}`;
  const readValue = (): T => JSON.parse(storage.getItem(key) ?? "null") ?? fallback;
  const store = createStore(readValue());
  addEventListener("storage", (event) => event.key === key && store.set(readValue()));
  return {
    ...store,
    set(value) {
      store.set(value);
      storage.setItem(key, JSON.stringify(value));
    },
  };
}

export function useStore<T>(store: Store<T>): T {
  return useSyncExternalStore(store.subscribe, store.get);
}
