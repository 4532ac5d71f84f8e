import { MapIcon } from "lucide-react";
import { lazy } from "react";
import type { Feature } from "@/app/features";

export const feature: Feature = {
  // Leaflet is loaded only with this page.
  runRoutes: [{ path: "map", Component: lazy(() => import("./MapPage")) }],
  runTabs: [{ path: "map", icon: MapIcon, label: { en: "Map", zh: "地图" }, order: 60 }],
};
