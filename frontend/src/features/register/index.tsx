import { ClipboardList } from "lucide-react";
import type { Feature } from "@/app/features";
import { AuditPage } from "./AuditPage";
import { DefectsPage } from "./defects/DefectsPage";
import { RegisterFlightsPage } from "./flights/RegisterFlightsPage";
import { DefectPage } from "./history/DefectPage";
import { TowerPage } from "./history/TowerPage";
import { LinksPage } from "./links/LinksPage";
import { OverviewPage } from "./OverviewPage";
import { RegisterLayout } from "./RegisterLayout";
import { RegisterReportsPage } from "./RegisterReportsPage";
import { TowersPage } from "./TowersPage";

export const feature: Feature = {
  routes: [
    {
      path: "register",
      Component: RegisterLayout,
      children: [
        { index: true, Component: OverviewPage },
        { path: "defects", Component: DefectsPage },
        { path: "defects/:defectId", Component: DefectPage },
        { path: "towers", Component: TowersPage },
        { path: "towers/:towerId", Component: TowerPage },
        { path: "links", Component: LinksPage },
        { path: "flights", Component: RegisterFlightsPage },
        { path: "reports", Component: RegisterReportsPage },
        { path: "audit", Component: AuditPage },
      ],
    },
  ],
  navigation: [
    {
      path: "/register",
      icon: ClipboardList,
      label: { en: "Register", zh: "台账" },
      order: 20,
      isVisible: ({ mode }) => mode === "workspace",
    },
  ],
};
