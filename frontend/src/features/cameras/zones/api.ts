import { useMutation, useSuspenseQuery } from "@tanstack/react-query";
import { api, type Schemas, unwrap } from "@/api/client";
import { queryClient } from "@/api/queryClient";
import { useRunId } from "@/api/run";
import type { Point } from "@/ui/viewer/geometry";

export type Zone = Omit<Schemas["ZoneView"], "points"> & { points: Point[] | null };

/** Each change but `add` names the version of `zone` that the operator saw. */
export type ZoneChange =
  | { action: "add"; kind: Zone["kind"]; points: Point[] }
  | { action: "edit"; zone: Zone; points: Point[] }
  | { action: "delete" | "undo"; zone: Zone };

const ZONES_PATH = "/api/runs/{run_id}/cameras/{camera_id}/zones";

export function useZones(cameraId: number) {
  const path = { run_id: useRunId(), camera_id: cameraId };
  const queryKey = ["cameras", path.run_id, "zones", cameraId];
  const zones = useSuspenseQuery({
    queryKey,
    queryFn: () => unwrap(api.GET(ZONES_PATH, { params: { path } })),
  }).data as Zone[];

  function postChange(change: ZoneChange) {
    if (change.action === "add") {
      const body = { kind: change.kind, points: change.points };
      return api.POST(ZONES_PATH, { params: { path }, body });
    }
    const params = { path: { ...path, zone_id: change.zone.id } };
    const { version } = change.zone;
    return change.action === "edit"
      ? api.POST(`${ZONES_PATH}/{zone_id}/edit`, {
          params,
          body: { version, points: change.points },
        })
      : api.POST(`${ZONES_PATH}/{zone_id}/${change.action}`, { params, body: { version } });
  }
  const { mutate, isPending } = useMutation({
    mutationFn: (change: ZoneChange) => unwrap(postChange(change)),
    // A saved draft stays until its zone has loaded. A refused one is editable again at once.
    onSuccess: () => queryClient.invalidateQueries({ queryKey }),
    onError: () => void queryClient.invalidateQueries({ queryKey }),
  });
  return { zones, changeZone: mutate, isPending };
}
