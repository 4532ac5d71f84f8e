import { createStore, useStore } from "@/hooks/store";

export type Language = "en" | "zh";
export type Catalog<T> = Record<Language, T>;

export const languageStore = createStore<Language>("en");

/** Define texts in both languages. A key that `zh` lacks or adds is a type error. */
export function defineMessages<T>(catalog: { en: T; zh: NoInfer<T> }): Catalog<T> {
  return catalog;
}

export function useLanguage(): Language {
  return useStore(languageStore);
}

export function useMessages<T>(catalog: Catalog<T>): T {
  return catalog[useLanguage()];
}

/** Like `useMessages`, for code outside components. */
export function getMessages<T>(catalog: Catalog<T>): T {
  return catalog[languageStore.get()];
}
