import type { CameraEvent, ConsoleState } from "./api";

type AlarmState = Pick<ConsoleState, "alarms" | "cameras">;

export function countAlarms({ cameras }: AlarmState): number {
  return cameras.reduce((sum, camera) => sum + camera.unacknowledged_count, 0);
}

/** Return the alarms that have been raised between two states. */
export function findNewAlarms(previous: AlarmState, current: AlarmState): CameraEvent[] {
  const knownIds = new Set(previous.alarms.map(({ id }) => id));
  // The list is truncated, so acknowledging reveals old alarms at its end.
  const isTruncated = previous.alarms.length < countAlarms(previous);
  const oldest = isTruncated ? previous.alarms.at(-1) : undefined;
  const cutoff = oldest ? Date.parse(oldest.start_time) : -Infinity;
  return current.alarms.filter(
    ({ id, start_time }) => !knownIds.has(id) && Date.parse(start_time) > cutoff,
  );
}
