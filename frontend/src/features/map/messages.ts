import { defineMessages } from "@/i18n";
import { formatCount, pluralize } from "@/i18n/format";

export const messages = defineMessages({
  en: {
    map: "Map",
    noPositions: "No position is known",
    noPositionsHint: "The photos have no GPS data. Add a tower list with coordinates under Towers.",
    show: "Towers to show",
    unassignedFindings: "Unassigned findings",
    noPosition: "Not on the map",
    showAll: "Show all towers",
    photoCount: (count: number) => pluralize(count, "photo"),
  },
  zh: {
    map: "地图",
    noPositions: "没有任何坐标",
    noPositionsHint: "照片没有 GPS 信息。请在“杆塔”页添加带坐标的杆塔台账。",
    show: "显示的杆塔",
    unassignedFindings: "未归属杆塔的检出",
    noPosition: "无坐标",
    showAll: "显示全部杆塔",
    photoCount: (count) => `${formatCount(count)} 张照片`,
  },
});
