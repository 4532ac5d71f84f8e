import { useSuspenseQuery } from "@tanstack/react-query";
import { CircleCheck, FileText } from "lucide-react";
import { useState } from "react";
import { useParams } from "react-router";
import { api, type Schemas, unwrap } from "@/api/client";
import { formatTowerName } from "@/api/run";
import { useLanguage, useMessages } from "@/i18n";
import { GradeBadge } from "@/ui/Badge";
import { Button, LinkButton } from "@/ui/Button";
import { EmptyState } from "@/ui/EmptyState";
import { Card, Page } from "@/ui/Page";
import { Pagination, useOffset } from "@/ui/Pagination";
import { DefectBadges, DueDate } from "../badges";
import { messages } from "../messages";
import { buildDefectPath, useDefectClassNames } from "../queries";
import { useWriteReport } from "../RegisterReportsPage";
import styles from "../register.module.css";
import { CloseUpComparison } from "./CloseUpComparison";
import { RepairButton } from "./RepairButton";

type History = Schemas["DefectHistory"];

const PAGE_SIZE = 40;

function DefectCards({ histories }: { histories: History[] }) {
  const text = useMessages(messages);
  const getClassName = useDefectClassNames();
  // A repair would move its card to the end, and put another card's button under the pointer.
  const [initialRanks] = useState(() => new Map(histories.map(({ defect }, i) => [defect.id, i])));
  const getRank = ({ defect }: History) => initialRanks.get(defect.id) ?? initialRanks.size;
  const offset = useOffset();
  const page = histories
    .toSorted((a, b) => getRank(a) - getRank(b))
    .slice(offset, offset + PAGE_SIZE);
  return (
    <>
      <div className={styles.cards}>
        {page.map(({ defect, observations }) => (
          <Card
            key={defect.id}
            title={`${getClassName(defect.label)} · ${defect.id}`}
            actions={
              <>
                <RepairButton defect={defect} />
                <LinkButton to={buildDefectPath(defect.id)}>{text.details}</LinkButton>
              </>
            }
          >
            <div className="row wrap">
              <GradeBadge grade={defect.grade} />
              <DefectBadges defect={defect} />
              <span className="grow" />
              <span className="muted">{defect.repaired_on ? text.repairedOn : text.dueDate}</span>
              {defect.repaired_on ?? <DueDate defect={defect} />}
            </div>
            <CloseUpComparison observations={observations} />
          </Card>
        ))}
      </div>
      <Pagination pageSize={PAGE_SIZE} rowCount={page.length} total={histories.length} />
    </>
  );
}

export function TowerPage() {
  const text = useMessages(messages);
  const language = useLanguage();
  const writeReport = useWriteReport();
  const path = { tower_id: Number(useParams().towerId) };
  const { tower, defects } = useSuspenseQuery({
    queryKey: ["register", "tower", path],
    queryFn: () => unwrap(api.GET("/api/register/towers/{tower_id}", { params: { path } })),
  }).data;
  const position =
    tower.latitude === null ? "" : `${tower.latitude.toFixed(5)}, ${tower.longitude?.toFixed(5)}`;
  const description = [[text.position, position], ...Object.entries(tower.attributes)]
    .filter(([, value]) => value)
    .map((entry) => entry.join(": "))
    .join(" · ");
  return (
    <Page
      title={formatTowerName(tower)}
      description={description}
      actions={
        tower.name && (
          <Button
            icon={FileText}
            isBusy={writeReport.isPending}
            onClick={() => writeReport.mutate({ language, line: tower.line, tower: tower.name })}
          >
            {text.towerSheet}
          </Button>
        )
      }
    >
      {defects.length > 0 ? (
        <DefectCards key={tower.id} histories={defects} />
      ) : (
        <EmptyState icon={CircleCheck} tone="success" title={text.noOpenDefects} />
      )}
    </Page>
  );
}
