import { expect, test } from "vitest";
import { findChanges, insertLogin } from "./values";

test("only changed keys are sent, and an emptied one is removed", () => {
  const initial = {
    source: "rtsp://a/…",
    ca_file: "a.pem",
    classes: ["bird"],
    dwell: 1,
    mqtt: null,
  };
  const current = { ...initial, ca_file: "", classes: ["bird"], dwell: 0, mqtt: "" };
  expect(findChanges<object>(initial, current)).toEqual({ ca_file: null, dwell: 0 });
});

test("a password may contain any character, and replaces the login in the URL", () => {
  expect(insertLogin(" rtsp://old:x@host/a ", "admin", "p@/#$&")).toBe(
    "rtsp://admin:p%40%2F%23%24%26@host/a",
  );
  expect(insertLogin("rtsp://old:x@host/a", "", "")).toBe("rtsp://old:x@host/a");
});
