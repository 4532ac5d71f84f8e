import { Cctv } from "lucide-react";
import type { Feature } from "@/app/features";
import { AlarmIndicator } from "./components/AlarmIndicator";
import { ConsoleLayout } from "./components/ConsoleLayout";
import { DeliveriesPage } from "./deliveries/DeliveriesPage";
import { CountsPage } from "./events/CountsPage";
import { EventsPage } from "./events/EventsPage";
import { LivePage } from "./live/LivePage";
import { SettingsPage } from "./settings/SettingsPage";
import { SetupPage } from "./settings/SetupPage";
import { CameraPage } from "./zones/CameraPage";

const entry = { icon: Cctv, label: { en: "Cameras", zh: "相机" } };

export const feature: Feature = {
  routes: [{ path: "cameras", Component: SetupPage }],
  navigation: [
    { ...entry, path: "/cameras", order: 30, isVisible: ({ mode }) => mode === "workspace" },
  ],
  runRoutes: [
    {
      path: "cameras",
      Component: ConsoleLayout,
      children: [
        { index: true, Component: LivePage },
        { path: "events", Component: EventsPage },
        { path: "counts", Component: CountsPage },
        { path: "deliveries", Component: DeliveriesPage },
        { path: "settings", Component: SettingsPage },
        { path: ":cameraId", Component: CameraPage },
      ],
    },
  ],
  runTabs: [{ ...entry, path: "cameras", order: 0, isVisible: ({ kind }) => kind === "watch" }],
  RunIndicator: AlarmIndicator,
};
