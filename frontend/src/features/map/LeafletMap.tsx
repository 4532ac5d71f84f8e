import "leaflet/dist/leaflet.css";
import L from "leaflet";
import { Maximize, ZoomIn, ZoomOut } from "lucide-react";
import { useEffect, useEffectEvent, useRef, useState } from "react";
import { createPortal } from "react-dom";
import type { Schemas } from "@/api/client";
import { readSearchParameter, useSearchState } from "@/hooks/useSearchState";
import { useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { Button } from "@/ui/Button";
import { MarkerLayer } from "./MarkerLayer";
import styles from "./map.module.css";
import type { MapMarker } from "./markers";
import { messages } from "./messages";

const MAX_ZOOM = 21;
const MAX_FIT_ZOOM = 17;
const MAX_SPAN_METERS = 3000;
const MAX_OVERVIEW_MARKER_COUNT = 100;

function toLatLng({ latitude, longitude }: Schemas["Position"]): L.LatLng {
  return L.latLng(latitude, longitude);
}

function fitMarkers(map: L.Map, markers: MapMarker[], maxZoom = MAX_FIT_ZOOM): void {
  const bounds = L.latLngBounds(markers.map(({ position }) => toLatLng(position)));
  if (bounds.isValid()) map.fitBounds(bounds, { padding: [120, 70], maxZoom, animate: false });
}

/** Return the flight's towers, since the tower list can cover a whole region. */
function selectInitialMarkers(markers: MapMarker[]): MapMarker[] {
  const flown = markers.filter(({ status, isUnassigned }) => status !== "retake" && !isUnassigned);
  return flown.length > 0 && markers.length > MAX_OVERVIEW_MARKER_COUNT ? flown : markers;
}

/** Return the spans between consecutive towers of each line. */
function listSpans(towers: Schemas["TowerView"][]): L.LatLng[][] {
  return towers.flatMap(({ line, position }, index) => {
    const previous = towers[index - 1];
    if (!line || !position || previous?.line !== line || !previous.position) return [];
    const [start, end] = [toLatLng(previous.position), toLatLng(position)];
    return start.distanceTo(end) < MAX_SPAN_METERS ? [[start, end]] : [];
  });
}

interface LeafletMapProps {
  markers: MapMarker[];
  towers: Schemas["TowerView"][];
  baseMap: Schemas["BaseMapView"] | null;
}

/** The map. Its centre and zoom are the URL's `view` parameter. */
export function LeafletMap({ markers, towers, baseMap }: LeafletMapProps) {
  const text = useMessages(messages);
  const common = useMessages(commonMessages);
  const [, updateSearch] = useSearchState();
  const ref = useRef<HTMLElement>(null);
  const [map, setMap] = useState<L.Map>();

  const restoreView = useEffectEvent((created: L.Map) => {
    const [latitude = NaN, longitude = NaN, zoom = NaN] = (readSearchParameter("view") ?? "")
      .split("_")
      .map(Number);

    created.setView([0, 0], 2);
    if (Number.isFinite(latitude + longitude + zoom))
      created.setView([latitude, longitude], zoom, { animate: false });
    else fitMarkers(created, selectInitialMarkers(markers));
  });
  const saveView = useEffectEvent(({ target }: L.LeafletEvent) => {
    const { lat, lng } = target.getCenter();
    updateSearch(
      { view: [lat.toFixed(6), lng.toFixed(6), target.getZoom()].join("_") },
      { replace: true },
    );
  });

  useEffect(() => {
    const element = ref.current as HTMLElement;
    const created = L.map(element, {
      zoomControl: false,
      attributionControl: false,
      zoomAnimation: false,
      zoomSnap: 0.5,
      minZoom: 1,
      maxZoom: MAX_ZOOM,
    });
    L.control.scale({ imperial: false }).addTo(created);
    restoreView(created);
    created.on("moveend", (event) => saveView(event));
    const observer = new ResizeObserver(() => created.invalidateSize());
    observer.observe(element);
    setMap(created);
    return () => {
      observer.disconnect();
      created.off("moveend").remove();
    };
  }, []);

  useEffect(() => {
    if (!map || !baseMap) return;
    const options = {
      minNativeZoom: baseMap.min_zoom,
      minZoom: baseMap.min_zoom - 2,
      maxNativeZoom: baseMap.max_zoom,
      maxZoom: MAX_ZOOM,
    };
    const layer = L.tileLayer(baseMap.tile_url, options).addTo(map);
    return () => void layer.remove();
  }, [map, baseMap]);

  useEffect(() => {
    const layer =
      map &&
      L.polyline(listSpans(towers), { className: styles.span, interactive: false }).addTo(map);
    return () => void layer?.remove();
  }, [map, towers]);

  return (
    <div className={styles.frame}>
      <section ref={ref} className={styles.map} aria-label={text.map} />
      {map && (
        <>
          {createPortal(
            <MarkerLayer
              map={map}
              markers={markers}
              onExpand={(members) => fitMarkers(map, members, MAX_ZOOM)}
            />,
            map.getPanes().markerPane,
          )}
          <div className={styles.controls}>
            <Button
              variant="ghost"
              icon={ZoomIn}
              label={common.zoomIn}
              onClick={() => map.zoomIn()}
            />
            <Button
              variant="ghost"
              icon={ZoomOut}
              label={common.zoomOut}
              onClick={() => map.zoomOut()}
            />
            <Button
              variant="ghost"
              icon={Maximize}
              label={text.showAll}
              onClick={() => fitMarkers(map, markers)}
            />
          </div>
        </>
      )}
      {baseMap?.attribution && <small className={styles.attribution}>{baseMap.attribution}</small>}
    </div>
  );
}
