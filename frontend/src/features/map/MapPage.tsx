import { useSuspenseQuery } from "@tanstack/react-query";
import { MapPinOff } from "lucide-react";
import { Link } from "react-router";
import { api, unwrap } from "@/api/client";
import {
  buildRunParams,
  buildRunPath,
  buildTowerPath,
  formatTowerName,
  type Tower,
  UNASSIGNED_TOWER_ID,
  useClassNames,
  useRunId,
} from "@/api/run";
import { useSearchState } from "@/hooks/useSearchState";
import { useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { formatCount } from "@/i18n/format";
import { EmptyState } from "@/ui/EmptyState";
import { TowerStatus } from "@/ui/TowerStatus";
import { VirtualGrid } from "@/ui/VirtualGrid";
import { LeafletMap } from "./LeafletMap";
import { STATUS_TONES } from "./MarkerLayer";
import styles from "./map.module.css";
import { compareUrgency, countFindings, getTowerStatus, type MapMarker, STATUSES } from "./markers";
import { messages } from "./messages";

function summarizeTower(tower: Tower) {
  return { status: getTowerStatus(tower), findingCount: countFindings(tower) };
}

function matchesStatus(tower: Tower, status: string | null): boolean {
  if (status === "retake") return tower.retake !== null;
  if (status === UNASSIGNED_TOWER_ID) return tower.kind === "unassigned";
  return !status || (tower.kind !== "unassigned" && getTowerStatus(tower) === status);
}

export default function MapPage() {
  const text = useMessages(messages);
  const common = useMessages(commonMessages);
  const runId = useRunId();
  const getClassName = useClassNames();
  const [parameters, updateSearch] = useSearchState();
  const { towers, unassigned_findings, base_map } = useSuspenseQuery({
    queryKey: ["run", runId, "map"],
    queryFn: () => unwrap(api.GET("/api/runs/{run_id}/map", buildRunParams(runId))),
  }).data;
  const filter = parameters.get("show");
  const unassigned = unassigned_findings.filter(({ state }) => state !== "rejected");
  const shownTowers = towers
    .filter((tower) => matchesStatus(tower, filter))
    .sort((a, b) => compareUrgency(summarizeTower(a), summarizeTower(b)));

  const towerMarkers = shownTowers.flatMap((tower): MapMarker[] =>
    tower.position
      ? [
          {
            ...summarizeTower(tower),
            id: tower.id,
            position: tower.position,
            title: formatTowerName(tower),
            needsRetake: tower.retake !== null,
            isUnassigned: false,
            path: buildTowerPath(runId, tower),
          },
        ]
      : [],
  );
  const findingMarkers = unassigned.flatMap(({ number, label, grade, position }): MapMarker[] =>
    position && (!filter || filter === UNASSIGNED_TOWER_ID)
      ? [
          {
            id: number,
            position,
            title: `${getClassName(label)} ${number}`,
            status: grade,
            findingCount: 1,
            needsRetake: false,
            isUnassigned: true,
            path: buildRunPath(runId, "review", { tower: UNASSIGNED_TOWER_ID, finding: number }),
          },
        ]
      : [],
  );

  const statusNames = { ...common.grades, clear: common.noFindings, retake: common.retake };
  const legend = [
    ...STATUSES.toReversed().map((status) => ({
      value: status as string,
      name: statusNames[status],
      tone: STATUS_TONES[status],
      count: towers.filter((tower) => matchesStatus(tower, status)).length,
    })),
    {
      value: UNASSIGNED_TOWER_ID,
      name: text.unassignedFindings,
      tone: "neutral",
      count: unassigned.length,
    },
  ];

  return (
    <div className={styles.page}>
      <aside className={styles.sidebar}>
        <fieldset className={styles.legend} aria-label={text.show}>
          {legend.map(({ value, name, tone, count }) => (
            <button
              key={value}
              type="button"
              className="row"
              aria-pressed={filter === value}
              onClick={() => updateSearch({ show: filter === value ? null : value, view: null })}
            >
              <i data-tone={tone} data-status={value} />
              <span className="grow">{name}</span>
              <strong>{formatCount(count)}</strong>
            </button>
          ))}
        </fieldset>
        <VirtualGrid
          label={text.show}
          items={shownTowers}
          rowHeight={58}
          getItemKey={({ id }) => id}
          renderItem={(tower) => (
            <Link className={styles.tower} to={buildTowerPath(runId, tower)}>
              <span className="row">
                <strong className="grow truncate">{formatTowerName(tower)}</strong>
                <small className="muted">
                  {tower.position ? text.photoCount(tower.counts.photos) : text.noPosition}
                </small>
              </span>
              <TowerStatus tower={tower} />
            </Link>
          )}
        />
      </aside>
      {[...towers, ...unassigned].some(({ position }) => position) ? (
        <LeafletMap
          key={filter}
          markers={[...towerMarkers, ...findingMarkers]}
          towers={towers}
          baseMap={base_map}
        />
      ) : (
        <EmptyState icon={MapPinOff} title={text.noPositions} description={text.noPositionsHint} />
      )}
    </div>
  );
}
