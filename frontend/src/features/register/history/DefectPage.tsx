import { useSuspenseQuery } from "@tanstack/react-query";
import { Check, Link2, Pencil, X } from "lucide-react";
import { useState } from "react";
import { Link, useParams } from "react-router";
import { api, unwrap } from "@/api/client";
import { DecisionButton } from "@/features/review/components/DecisionButton";
import { useShortcuts } from "@/hooks/useShortcuts";
import { useLanguage, useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { GradeBadge } from "@/ui/Badge";
import { Button } from "@/ui/Button";
import { Card, Page, PropertyList } from "@/ui/Page";
import { QueryBoundary } from "@/ui/QueryBoundary";
import { AuditTrail } from "../AuditPage";
import { DefectBadges, DueDate } from "../badges";
import { LinkCard } from "../links/LinkCard";
import { NewLinkDialog } from "../links/NewLinkDialog";
import { messages } from "../messages";
import {
  buildTowerHistoryPath,
  type Defect,
  formatDefectTower,
  useChangeDefect,
  useDefectClassNames,
} from "../queries";
import styles from "../register.module.css";
import { CloseUpComparison } from "./CloseUpComparison";
import { EditDialog } from "./EditDialog";
import { RepairButton } from "./RepairButton";

function StateButtons({ defect }: { defect: Defect }) {
  const text = useMessages(messages);
  const { mutate } = useChangeDefect(defect.id);
  const setState = (state: "confirmed" | "rejected") =>
    mutate({ version: defect.version, change: { state } });
  return (
    <>
      <DecisionButton
        icon={Check}
        disabled={defect.confirmed}
        onClick={() => setState("confirmed")}
      >
        {text.confirm}
      </DecisionButton>
      <DecisionButton icon={X} disabled={defect.rejected} onClick={() => setState("rejected")}>
        {text.reject}
      </DecisionButton>
    </>
  );
}

function DefectProperties({ defect, remedy }: { defect: Defect; remedy?: string }) {
  const text = useMessages(messages);
  const common = useMessages(commonMessages);
  return (
    <PropertyList
      entries={[
        [
          common.tower,
          <Link key="tower" to={buildTowerHistoryPath(defect.tower_id)}>
            {formatDefectTower(defect)}
          </Link>,
        ],
        [text.dueDate, <DueDate key="due" defect={defect} />],
        [text.repairedOn, defect.repaired_on],
        [text.workOrder, defect.work_order],
        [text.firstSeen, defect.first_seen],
        [text.lastSeen, defect.last_seen],
        [text.phase, defect.phase],
        [text.side, defect.side],
        [text.remedy, remedy],
        [text.note, defect.note],
        [text.reviewNote, defect.review_note],
        ...Object.entries(defect.tower_attributes).map(([name, value]): [string, string] => [
          `${common.tower} · ${name}`,
          value,
        ]),
      ]}
    />
  );
}

export function DefectPage() {
  const text = useMessages(messages);
  const language = useLanguage();
  const getClassName = useDefectClassNames();
  const path = { defect_id: useParams().defectId as string };
  const { history, links, remedies } = useSuspenseQuery({
    queryKey: ["register", "defect", path],
    queryFn: () => unwrap(api.GET("/api/register/defects/{defect_id}", { params: { path } })),
  }).data;
  const { defect, observations } = history;
  const [dialog, setDialog] = useState<"edit" | "link">();
  const closeDialog = () => setDialog(undefined);
  useShortcuts({ e: () => setDialog("edit") });
  return (
    <Page
      key={defect.id}
      title={`${getClassName(defect.label)} · ${defect.id}`}
      actions={
        <>
          <StateButtons defect={defect} />
          {!defect.rejected && <RepairButton defect={defect} />}
          <Button variant="primary" icon={Pencil} shortcut="E" onClick={() => setDialog("edit")}>
            {text.edit}
          </Button>
        </>
      }
    >
      <div className={styles.details}>
        <Card title={text.timeline}>
          <CloseUpComparison observations={observations} />
        </Card>
        <Card title={text.details}>
          <div className="row wrap">
            <GradeBadge grade={defect.grade} />
            <DefectBadges defect={defect} />
          </div>
          <DefectProperties defect={defect} remedy={remedies[language]} />
        </Card>
      </div>
      <section className={`stack ${styles.section}`}>
        <header className="row">
          <h2 className="grow">{text.links}</h2>
          <Button icon={Link2} onClick={() => setDialog("link")}>
            {text.linkOther}
          </Button>
        </header>
        {links.length > 0 && (
          <div className={styles.cards}>
            {links.map((link) => (
              <LinkCard key={link.id} link={link} shownDefectId={defect.id} />
            ))}
          </div>
        )}
      </section>
      <section className={`stack ${styles.section}`}>
        <h2>{text.audit}</h2>
        <QueryBoundary>
          <AuditTrail defectId={defect.id} />
        </QueryBoundary>
      </section>
      {dialog === "edit" && <EditDialog defect={defect} onClose={closeDialog} />}
      {dialog === "link" && <NewLinkDialog defectId={defect.id} onClose={closeDialog} />}
    </Page>
  );
}
