import { expect, test } from "vitest";
import { findNewAlarms } from "./alarms";
import type { Camera, CameraEvent } from "./api";

function createState(minutes: number[], totalCount = minutes.length) {
  const alarms = minutes.map((minute) => ({
    id: String(minute),
    start_time: new Date(60_000 * minute).toISOString(),
  }));
  return {
    alarms: alarms as CameraEvent[],
    cameras: [{ unacknowledged_count: totalCount } as Camera],
  };
}

test("an alarm is new even if it is late, or another is acknowledged at the same time", () => {
  expect(findNewAlarms(createState([5, 4]), createState([5, 1]))).toMatchObject([{ id: "1" }]);
});

test("an old alarm that enters a truncated list is not new", () => {
  const alarms = findNewAlarms(createState([5, 4], 9), createState([6, 3], 8));
  expect(alarms).toMatchObject([{ id: "6" }]);
});
