import type L from "leaflet";
import { Drone } from "lucide-react";
import { useEffect, useReducer } from "react";
import { useNavigate } from "react-router";
import { formatCount } from "@/i18n/format";
import { GRADE_TONES, type Tone } from "@/ui/tone";
import styles from "./map.module.css";
import { type Cluster, clusterMarkers, type MapMarker, type Status } from "./markers";

export const STATUS_TONES: Record<Status, Tone> = {
  clear: "success",
  retake: "accent",
  ...GRADE_TONES,
};

const CLUSTER_RADIUS_PX = 28;
const LABEL_SIZE_PX = { width: 130, height: 24 };
const MAX_TITLE_COUNT = 8;

interface MarkerLayerProps {
  map: L.Map;
  markers: MapMarker[];
  onExpand: (markers: MapMarker[]) => void;
}

/** The markers in view, as buttons in Leaflet's marker pane. */
export function MarkerLayer({ map, markers, onExpand }: MarkerLayerProps) {
  const navigate = useNavigate();
  const [, rerender] = useReducer((count: number) => count + 1, 0);
  useEffect(() => {
    map.on("moveend zoom viewreset", rerender);
    return () => void map.off("moveend zoom viewreset", rerender);
  }, [map]);

  const bounds = map.getBounds().pad(0.3);
  const toPair = ({ position }: MapMarker): L.LatLngTuple => [
    position.latitude,
    position.longitude,
  ];
  const clusters = clusterMarkers(
    markers.filter((marker) => bounds.contains(toPair(marker))),
    (marker) => map.latLngToLayerPoint(toPair(marker)),
    CLUSTER_RADIUS_PX,
  );

  function hasRoomForLabel(cluster: Cluster): boolean {
    return clusters.every(
      (other) =>
        other === cluster ||
        other.x < cluster.x ||
        other.x - cluster.x > LABEL_SIZE_PX.width ||
        Math.abs(other.y - cluster.y) > LABEL_SIZE_PX.height,
    );
  }

  return clusters.map((cluster) => {
    const { markers: members, x, y } = cluster;
    const [first] = members;
    const findingCount = members.reduce((sum, marker) => sum + marker.findingCount, 0);
    const isGroup = members.length > 1;
    const canExpand = isGroup && map.getZoom() < map.getMaxZoom();
    const name = isGroup ? `${first.title} +${members.length - 1}` : first.title;
    return (
      <button
        key={first.id}
        type="button"
        className={styles.marker}
        style={{ left: x, top: y }}
        data-tone={STATUS_TONES[first.status]}
        data-status={first.status}
        data-group={isGroup}
        data-unassigned={first.isUnassigned}
        data-retake={members.some(({ needsRetake }) => needsRetake)}
        aria-label={name}
        title={members
          .slice(0, MAX_TITLE_COUNT)
          .map(({ title }) => title)
          .join("\n")}
        onClick={() => (canExpand ? onExpand(members) : navigate(first.path))}
      >
        {findingCount > 0 ? formatCount(findingCount) : first.needsRetake && <Drone />}
        {hasRoomForLabel(cluster) && <span>{name}</span>}
      </button>
    );
  });
}
