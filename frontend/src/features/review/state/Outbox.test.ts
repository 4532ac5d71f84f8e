import { expect, test } from "vitest";
import { ApiError } from "@/api/errors";
import type { Finding } from "@/api/run";
import { createStore } from "@/hooks/store";
import { buildFinding } from "@/testing/builders";
import { type Change, type Edit, Outbox, type QueuedEdit } from "./Outbox";

const TARGET = { runId: "run", number: "a" };

function buildEdit(change: Change, fields: Partial<Edit> = {}): Edit {
  return { ...TARGET, version: 1, reviewer: "me", change, ...fields };
}

function buildConflict(current: Partial<Finding>): ApiError {
  return new ApiError({
    code: "version_conflict",
    current: { subject: null, photos: [], findings: [buildFinding("a", current)] },
  });
}

/** Create an outbox whose first requests fail with `errors`. */
function createOutbox(...errors: Error[]) {
  const saved: Edit[] = [];
  const outbox = new Outbox(createStore<QueuedEdit[]>([]), async (edit) => {
    if (errors.length > 0) throw errors.shift();
    saved.push(edit);
  });
  const listSavedChanges = () =>
    outbox.runAfterEdits(async () => saved.map(({ change }) => change));
  return { outbox, saved, listSavedChanges };
}

test("a task runs after earlier edits and before later ones", async () => {
  const { outbox, listSavedChanges } = createOutbox();
  outbox.add(buildEdit({ grade: "critical" }));
  const savedBeforeTask = listSavedChanges();
  outbox.add(buildEdit({ state: "confirmed" }));
  expect(await savedBeforeTask).toEqual([{ grade: "critical" }]);
  expect(await listSavedChanges()).toHaveLength(2);
  expect(outbox.store.get()).toEqual([]);
});

test("a failed edit blocks only its own finding, and is sent with that finding's next edit", async () => {
  const { outbox, listSavedChanges } = createOutbox(new ApiError({ code: "offline" }));
  outbox.add(buildEdit({ note: "first" }));
  outbox.add(buildEdit({ grade: "serious" }));
  outbox.add(buildEdit({ note: "other" }, { number: "b" }));
  expect(await listSavedChanges()).toEqual([{ note: "other" }]);
  outbox.add(buildEdit({ state: "confirmed" }));
  expect((await listSavedChanges()).slice(1)).toEqual([
    { note: "first" },
    { grade: "serious" },
    { state: "confirmed" },
  ]);
});

test("a conflict holds all edits of its finding until the user overwrites", async () => {
  const { outbox, saved, listSavedChanges } = createOutbox(buildConflict({ note: "theirs" }));
  outbox.add(buildEdit({ note: "mine" }));
  await listSavedChanges();
  outbox.add(buildEdit({ state: "rejected" }, { version: 7 }));
  expect(await listSavedChanges()).toEqual([]);
  outbox.overwrite(TARGET, 7);
  await listSavedChanges();
  expect(saved.map(({ version }) => version)).toEqual([7, 7]);
});

test("an edit that the server already has is no conflict", async () => {
  const { outbox, listSavedChanges } = createOutbox(buildConflict({ state: "confirmed" }));
  outbox.add(buildEdit({ state: "confirmed" }));
  await listSavedChanges();
  expect(outbox.store.get()).toEqual([]);
});

test("typed text is sent once, with the version at which the typing began", async () => {
  const { outbox, saved, listSavedChanges } = createOutbox();
  outbox.hold(buildEdit({ note: "a" }));
  outbox.hold(buildEdit({ note: "ab" }, { version: 2 }));
  expect(await listSavedChanges()).toEqual([]);
  outbox.submit(TARGET);
  await listSavedChanges();
  expect(saved).toMatchObject([{ version: 1, change: { note: "ab" } }]);
});
