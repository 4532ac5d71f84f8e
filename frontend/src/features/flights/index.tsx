import { Drone } from "lucide-react";
import type { Feature } from "@/app/features";
import { FlightsPage } from "./FlightsPage";

export const feature: Feature = {
  routes: [{ path: "flights", Component: FlightsPage }],
  navigation: [
    {
      path: "/flights",
      icon: Drone,
      label: { en: "Flights", zh: "架次" },
      order: 10,
      isVisible: ({ mode }) => mode === "workspace",
    },
  ],
};
