import type { LucideIcon } from "lucide-react";
import type { ComponentType } from "react";
import type { Params, RouteObject } from "react-router";
import type { Application } from "@/api/application";
import type { Run } from "@/api/run";
import type { Catalog } from "@/i18n";

export interface NavigationEntry<Context> {
  path: string;
  icon: LucideIcon;
  label: Catalog<string>;
  /** Entries are sorted by it. The first visible entry is the default route. */
  order: number;
  isVisible?: (context: Context) => boolean;
}

/** A route's `handle`. `prefetch` starts the page's queries before the first render. */
export interface RouteHandle {
  prefetch: (params: Params) => Promise<void>;
}

/** What `features/NAME/index.tsx` exports as `feature`. */
export interface Feature {
  routes?: RouteObject[];
  navigation?: NavigationEntry<Application>[];
  /** Routes and tabs relative to `/runs/:runId`. */
  runRoutes?: RouteObject[];
  runTabs?: NavigationEntry<Run>[];
  /** Shown in the header of every tab of a run. */
  RunIndicator?: ComponentType;
}

export const features = Object.values(
  import.meta.glob<Feature>("../features/*/index.tsx", { eager: true, import: "feature" }),
);

function selectEntries<Context>(entries: NavigationEntry<Context>[], context: Context) {
  return entries
    .filter(({ isVisible }) => isVisible?.(context) ?? true)
    .toSorted((a, b) => a.order - b.order);
}

export function listNavigationEntries(application: Application) {
  return selectEntries(
    features.flatMap(({ navigation = [] }) => navigation),
    application,
  );
}

export function listRunTabs(run: Run) {
  return selectEntries(
    features.flatMap(({ runTabs = [] }) => runTabs),
    run,
  );
}
