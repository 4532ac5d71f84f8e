import { Images, LayoutGrid, Merge, ScanSearch, UtilityPole } from "lucide-react";
import { queryClient } from "@/api/queryClient";
import type { Run } from "@/api/run";
import type { Feature, RouteHandle } from "@/app/features";
import { ReviewLayout } from "./components/ReviewLayout";
import { GridPage } from "./grid/GridPage";
import { MergesPage } from "./merges/MergesPage";
import { PhotosPage } from "./photos/PhotosPage";
import { ReviewPage } from "./queue/ReviewPage";
import { createSnapshotQuery } from "./state/snapshot";
import { TowersPage } from "./towers/TowersPage";

const handle: RouteHandle = {
  prefetch: ({ runId = "" }) => queryClient.prefetchQuery(createSnapshotQuery(runId)),
};
const isFlight = ({ kind }: Run) => kind === "flight";

export const feature: Feature = {
  runRoutes: [
    {
      Component: ReviewLayout,
      children: [
        { path: "review", Component: ReviewPage, handle },
        { path: "grid", Component: GridPage, handle },
        { path: "merges", Component: MergesPage, handle },
        { path: "photos", Component: PhotosPage, handle },
        { path: "towers", Component: TowersPage },
      ],
    },
  ],
  runTabs: [
    { path: "review", icon: ScanSearch, label: { en: "Review", zh: "复核" }, order: 10 },
    { path: "grid", icon: LayoutGrid, label: { en: "Grid", zh: "批量" }, order: 20 },
    {
      path: "merges",
      icon: Merge,
      label: { en: "Merges", zh: "合并" },
      order: 30,
      isVisible: isFlight,
    },
    { path: "photos", icon: Images, label: { en: "Photos", zh: "照片" }, order: 40 },
    {
      path: "towers",
      icon: UtilityPole,
      label: { en: "Towers", zh: "杆塔" },
      order: 50,
      isVisible: isFlight,
    },
  ],
};
