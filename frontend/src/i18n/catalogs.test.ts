import { expect, test } from "vitest";
import { describeError } from "@/api/errors";
import { formatBytes } from "./format";
import { type Catalog, languageStore } from "./index";

// Texts that are the same in both languages, or that name the other language.
const NEUTRAL_KEYS = new Set(["otherLanguage", "phases"]);

const modules = import.meta.glob<Record<string, Catalog<object>>>(
  ["../**/*[mM]essages.ts", "./common.ts"],
  { eager: true },
);

function listUntranslated(messages: object, path: string): string[] {
  return Object.entries(messages).flatMap(([key, value]) => {
    if (NEUTRAL_KEYS.has(key) || typeof value === "function") return [];
    if (typeof value === "object") return listUntranslated(value, `${path}.${key}`);
    return /\p{Script=Han}/u.test(value) || !/[a-z]{3}/.test(value.replace("{detail}", ""))
      ? []
      : [`${path}.${key}`];
  });
}

test("no Chinese text is left in English", () => {
  const catalogs = Object.entries(modules).flatMap(([path, exports]) =>
    Object.values(exports)
      .filter(({ zh }) => zh)
      .map(({ zh }) => ({ path, zh })),
  );
  expect(catalogs.length).toBeGreaterThan(5);
  expect(catalogs.flatMap(({ path, zh }) => listUntranslated(zh, path))).toEqual([]);
});

test("an error's parameters are inserted as text", () => {
  expect(describeError({ code: "class_unknown", params: { label: "$& {detail}" } })).toContain(
    "'$& {detail}'",
  );
});

test("an error's detail follows the language", () => {
  const error = {
    code: "refused",
    localized_detail: { en: "No file.", zh: "没有文件。" },
  } as const;
  languageStore.set("zh");
  expect(describeError(error)).toBe("无法执行此操作。没有文件。");
  languageStore.set("en");
  expect(describeError(error)).toBe("No file.");
});

test.each([
  [0, "0 B"],
  [1234, "1.23 kB"],
  [25_000_000, "25 MB"],
])("%d bytes are '%s'", (byteCount, expected) => {
  expect(formatBytes(byteCount)).toBe(expected);
});
