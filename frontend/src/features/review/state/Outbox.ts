import type { Schemas } from "@/api/client";
import { ApiError } from "@/api/errors";
import type { Finding } from "@/api/run";
import type { Store } from "@/hooks/store";

export type Change = { [Field in keyof Schemas["FindingChange"]]?: Finding[Field] };

export interface Target {
  runId: string;
  number: string;
}

export interface Edit extends Target {
  /** The version that the reviewer saw. */
  version: number;
  reviewer: string;
  change: Change;
}

export interface QueuedEdit extends Edit {
  /** A `typing` edit is text whose field still has the focus. */
  status: "typing" | "pending" | "failed" | "conflict";
  error?: string;
}

export function isUnsaved({ status }: QueuedEdit): boolean {
  return status === "failed" || status === "conflict";
}

function hasTarget(edit: Target, { runId, number }: Target): boolean {
  return edit.runId === runId && edit.number === number;
}

/** Return whether the server has the edit's values already, as it does after a lost response. */
function isAlreadyApplied({ number, change }: Edit, error: ApiError): boolean {
  const current = error.body.current?.findings.find((finding) => finding.number === number);
  return Object.entries(change).every(
    ([field, value]) => current && String(current[field as keyof Change]) === String(value),
  );
}

/**
 * The edits that the server has not acknowledged. They are sent one at a time and in order, and an
 * edit that fails is kept, with the later edits of its finding, until it is retried or discarded.
 */
export class Outbox {
  readonly store: Store<QueuedEdit[]>;
  readonly #send: (edit: Edit) => Promise<unknown>;
  #lastTask: Promise<unknown> = Promise.resolve();

  constructor(store: Store<QueuedEdit[]>, send: (edit: Edit) => Promise<unknown>) {
    this.store = store;
    this.#send = send;
  }

  add(edit: Edit): void {
    this.store.set([...this.store.get(), { ...edit, status: "typing" }]);
    this.submit(edit);
  }

  /** Record text without sending it. It keeps the version at which the typing began. */
  hold(edit: Edit): void {
    const isHeld = (other: QueuedEdit) => other.status === "typing" && hasTarget(other, edit);
    const held = this.store.get().find(isHeld);
    this.store.set([
      ...this.store.get().filter((other) => other !== held),
      { ...edit, ...held, change: { ...held?.change, ...edit.change }, status: "typing" },
    ]);
  }

  /** Send the held and failed edits of `target`, unless it has an unresolved conflict. */
  submit(target: Target): void {
    const conflict = this.list(target).find(({ status }) => status === "conflict");
    this.#update(target, { status: conflict ? "conflict" : "pending", error: conflict?.error });
    this.runAfterEdits(async () => {});
  }

  /** Resolve a conflict by sending the edits of `target` against `version`. */
  overwrite(target: Target, version: number): void {
    this.#update(target, { status: "pending", version });
    this.submit(target);
  }

  discard(target: Target): void {
    this.store.set(this.store.get().filter((edit) => !hasTarget(edit, target)));
  }

  list(target: Target): QueuedEdit[] {
    return this.store.get().filter((edit) => hasTarget(edit, target));
  }

  /** Run `task` after all earlier edits and tasks, so that the server's undo order is the user's. */
  runAfterEdits<T>(task: () => Promise<T>): Promise<T> {
    const changes = this.store.get().map(({ change }) => change);
    const result = this.#lastTask.then(() => this.#sendEdits(changes)).then(task);
    this.#lastTask = result.catch(() => undefined);
    return result;
  }

  /** An edit is identified by its `change` object, which `#update` preserves. */
  async #sendEdits(changes: Change[]): Promise<void> {
    for (const change of changes) {
      const edit = this.store.get().find((other) => other.change === change);
      if (edit?.status !== "pending") continue;
      try {
        await this.#send(edit);
      } catch (error) {
        const isConflict = error instanceof ApiError && error.body.code === "version_conflict";
        if (!(isConflict && isAlreadyApplied(edit, error))) {
          this.#update(edit, {
            status: isConflict ? "conflict" : "failed",
            error: (error as Error).message,
          });
          continue;
        }
      }
      this.store.set(this.store.get().filter((other) => other.change !== change));
    }
  }

  #update(target: Target, fields: Partial<QueuedEdit>): void {
    this.store.set(
      this.store.get().map((edit) => (hasTarget(edit, target) ? { ...edit, ...fields } : edit)),
    );
  }
}
