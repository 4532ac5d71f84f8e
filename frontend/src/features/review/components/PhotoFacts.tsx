import { ArrowRightLeft } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Schemas } from "@/api/client";
import { formatTowerName, useRun } from "@/api/run";
import { useShortcuts } from "@/hooks/useShortcuts";
import { useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { Button } from "@/ui/Button";
import { PropertyList } from "@/ui/Page";
import { messages } from "../messages";
import type { TowerMap } from "../state/snapshot";
import { AssignDialog } from "./AssignDialog";

interface PhotoFactsProps {
  photo: Schemas["PhotoDetails"];
  towers: TowerMap;
  extraEntries?: [string, ReactNode][];
}

export function PhotoFacts({ photo, towers, extraEntries = [] }: PhotoFactsProps) {
  const text = useMessages(messages);
  const common = useMessages(commonMessages);
  const isFlight = useRun().kind === "flight";
  const [isAssigning, setAssigning] = useState(false);
  const { position, path } = photo;
  const pathLabel = <span title={path}>{path.split(/[/\\]/).slice(-2).join("/")}</span>;
  useShortcuts({ t: () => setAssigning(isFlight) });
  return (
    <>
      <PropertyList
        entries={[
          ...extraEntries,
          [common.tower, formatTowerName(towers.get(photo.tower_id))],
          [common.photo, pathLabel],
          [text.quality, photo.quality_issues.map((issue) => text.qualityIssues[issue]).join(", ")],
          [text.taken, photo.capture_time?.replace("T", " ")],
          [
            text.cameraPosition,
            position && `${position.latitude.toFixed(6)}, ${position.longitude.toFixed(6)}`,
          ],
        ]}
      />
      {isFlight && (
        <Button icon={ArrowRightLeft} shortcut="T" onClick={() => setAssigning(true)}>
          {text.assign}
        </Button>
      )}
      {isAssigning && <AssignDialog photos={[photo]} onClose={() => setAssigning(false)} />}
    </>
  );
}
