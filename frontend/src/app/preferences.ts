// The browser's choices of reviewer, language and theme, which all its tabs share.

import { applicationQuery } from "@/api/application";
import { queryClient } from "@/api/queryClient";
import { createPersistentStore, useStore } from "@/hooks/store";
import { type Language, languageStore } from "@/i18n";

export type Theme = "system" | "light" | "dark";

export const themeStore = createPersistentStore<Theme>(localStorage, "theme", "system");

// A choice is stored under the start option that it overrides, so a new option takes effect.
const reviewerChoices = createPersistentStore<Record<string, string>>(localStorage, "reviewer", {});
const languageChoices = createPersistentStore<Record<string, Language>>(
  localStorage,
  "language",
  {},
);

function getStartOptions() {
  const application = queryClient.getQueryData(applicationQuery.queryKey);
  return {
    defaultReviewer: application?.default_reviewer ?? "",
    reviewerKey: application?.is_reviewer_given ? `--reviewer ${application.default_reviewer}` : "",
    language: application?.language ?? navigator.language,
  };
}

export function getReviewer(): string {
  const { defaultReviewer, reviewerKey } = getStartOptions();
  return reviewerChoices.get()[reviewerKey] ?? defaultReviewer;
}

export function useReviewer(): string {
  useStore(reviewerChoices);
  return getReviewer();
}

export function setReviewer(name: string): void {
  reviewerChoices.set({ ...reviewerChoices.get(), [getStartOptions().reviewerKey]: name });
}

export function setLanguage(language: Language): void {
  languageChoices.set({ ...languageChoices.get(), [getStartOptions().language]: language });
}

/** Apply the language and theme to the document, now and whenever they change. */
export function applyPreferences(): void {
  function updateDocument(): void {
    const defaultLanguage = getStartOptions().language;
    const language =
      languageChoices.get()[defaultLanguage] ?? (defaultLanguage.startsWith("zh") ? "zh" : "en");
    languageStore.set(language);
    document.documentElement.lang = language === "zh" ? "zh-CN" : "en";
    document.documentElement.dataset.theme = themeStore.get();
  }
  updateDocument();
  languageChoices.subscribe(updateDocument);
  themeStore.subscribe(updateDocument);
}
