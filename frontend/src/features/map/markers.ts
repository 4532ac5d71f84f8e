// What the map shows, independent of Leaflet.

import type { Schemas } from "@/api/client";
import { GRADES, type Grade, type Tower } from "@/api/run";

/** In increasing order of urgency. */
export const STATUSES = ["clear", "retake", ...GRADES] as const;
export type Status = (typeof STATUSES)[number];

export interface MapMarker {
  id: string;
  position: Schemas["Position"];
  title: string;
  status: Status;
  findingCount: number;
  needsRetake: boolean;
  isUnassigned: boolean;
  /** The route that a click opens. */
  path: string;
}

export interface Cluster {
  /** The most urgent marker comes first. */
  markers: [MapMarker, ...MapMarker[]];
  x: number;
  y: number;
}

export function getTowerStatus({ worst_grade, retake }: Tower): Status {
  return worst_grade ?? (retake ? "retake" : "clear");
}

export function countFindings({ counts }: Tower): number {
  return GRADES.reduce((sum, grade: Grade) => sum + counts.grades[grade], 0);
}

export function compareUrgency(a: Pick<MapMarker, "status" | "findingCount">, b: typeof a): number {
  return STATUSES.indexOf(b.status) - STATUSES.indexOf(a.status) || b.findingCount - a.findingCount;
}

/** Group markers that would overlap, so that none hides another. `project` returns pixels. */
export function clusterMarkers(
  markers: MapMarker[],
  project: (marker: MapMarker) => { x: number; y: number },
  radiusPx: number,
): Cluster[] {
  const clusters: Cluster[] = [];
  for (const marker of markers.toSorted(compareUrgency)) {
    const { x, y } = project(marker);
    const cluster = clusters.find(
      (other) => Math.abs(other.x - x) < radiusPx && Math.abs(other.y - y) < radiusPx,
    );
    if (cluster) cluster.markers.push(marker);
    else clusters.push({ markers: [marker], x, y });
  }
  return clusters;
}
