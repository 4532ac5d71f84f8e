import { GraduationCap } from "lucide-react";
import type { Feature } from "@/app/features";
import { ComparisonPage } from "./ComparisonPage";
import { FiguresPage } from "./FiguresPage";
import { ModelLayout } from "./ModelLayout";
import { ProposalsPage } from "./ProposalsPage";
import { TeachingPage } from "./TeachingPage";

export const feature: Feature = {
  routes: [
    { path: "teaching", Component: TeachingPage },
    {
      path: "teaching/:modelName",
      Component: ModelLayout,
      children: [
        { index: true, Component: FiguresPage },
        { path: "proposals", Component: ProposalsPage },
        { path: "comparison", Component: ComparisonPage },
      ],
    },
  ],
  navigation: [
    {
      path: "/teaching",
      icon: GraduationCap,
      label: { en: "Teach", zh: "示教" },
      order: 40,
      isVisible: ({ mode }) => mode === "workspace",
    },
  ],
};
