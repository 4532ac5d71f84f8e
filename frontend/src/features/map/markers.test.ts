import { expect, test } from "vitest";
import type { Tower } from "@/api/run";
import { clusterMarkers, getTowerStatus, type MapMarker, type Status } from "./markers";

test.each([
  [null, null, "clear"],
  [null, "poor_photos", "retake"],
  ["serious", "poor_photos", "serious"],
])("a tower of grade %s and retake reason %s is '%s'", (worst_grade, retake, expected) => {
  expect(getTowerStatus({ worst_grade, retake } as Tower)).toBe(expected);
});

test("overlapping markers form one cluster, led by the most urgent", () => {
  const buildMarker = (status: Status, longitude: number) =>
    ({ status, findingCount: 1, position: { latitude: 0, longitude } }) as MapMarker;
  const markers = [buildMarker("clear", 0), buildMarker("critical", 5), buildMarker("general", 50)];
  const clusters = clusterMarkers(markers, ({ position }) => ({ x: position.longitude, y: 0 }), 10);
  expect(clusters.map((cluster) => cluster.markers.map(({ status }) => status))).toEqual([
    ["critical", "clear"],
    ["general"],
  ]);
});
