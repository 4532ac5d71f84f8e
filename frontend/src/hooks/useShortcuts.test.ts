import { expect, test } from "vitest";
import { getKeyName } from "./useShortcuts";

const NO_MODIFIERS = { code: "", ctrlKey: false, metaKey: false, altKey: false, shiftKey: false };

test.each([
  [{ key: "C" }, "c"], // Caps Lock.
  [{ key: "L", shiftKey: true }, "shift+l"],
  [{ key: "?", shiftKey: true }, "?"],
  [{ key: "z", metaKey: true }, "ctrl+z"],
  [{ key: "c", ctrlKey: true }, "ctrl+c"],
  [{ key: "Process", code: "KeyX" }, "x"],
  [{ key: "Process", code: "Digit2" }, "2"],
])("%j is named '%s'", (event, expected) => {
  expect(getKeyName({ ...NO_MODIFIERS, ...event })).toBe(expected);
});
