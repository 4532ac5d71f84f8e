import { FileText } from "lucide-react";
import type { Feature } from "@/app/features";
import { ReportsPage } from "./ReportsPage";

export const feature: Feature = {
  runRoutes: [{ path: "reports", Component: ReportsPage }],
  runTabs: [{ path: "reports", icon: FileText, label: { en: "Reports", zh: "报告" }, order: 90 }],
};
