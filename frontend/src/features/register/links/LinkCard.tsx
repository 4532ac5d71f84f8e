import { useMutation } from "@tanstack/react-query";
import { Link2, Unlink } from "lucide-react";
import { Link, useNavigate } from "react-router";
import { api, type Schemas, unwrap } from "@/api/client";
import { getReviewer } from "@/app/preferences";
import { DecisionButton } from "@/features/review/components/DecisionButton";
import { useMessages } from "@/i18n";
import { Badge } from "@/ui/Badge";
import { showErrorToast, showToast } from "@/ui/toasts";
import { CloseUp } from "../CloseUp";
import { SightingDate } from "../history/CloseUpComparison";
import { messages } from "../messages";
import { buildDefectPath, refreshRegister, useDefectClassNames } from "../queries";
import styles from "../register.module.css";

const LINK_TONES = {
  suggested: "accent",
  accepted: "success",
  undone: "neutral",
  merged: "success",
} as const;

type Decision = Schemas["LinkChangeRequest"]["state"];

function decideLink(linkId: number, expectedState: Schemas["Link"]["state"], state: Decision) {
  return unwrap(
    api.POST("/api/register/links/{link_id}", {
      params: { path: { link_id: linkId } },
      body: { reviewer: getReviewer(), expected_state: expectedState, state },
    }),
  );
}

interface LinkCardProps {
  link: Schemas["Link"];
  /** The defect whose page this is. Restoring a link can give it another ID. */
  shownDefectId?: string;
}

export function LinkCard({ link, shownDefectId }: LinkCardProps) {
  const text = useMessages(messages);
  const navigate = useNavigate();
  const getClassName = useDefectClassNames();
  const { reference, sighting, confidence } = link;
  const defectIds = [
    ...new Set([reference, sighting].flatMap((s) => s.defect_id ?? [])),
  ].toSorted();
  const { mutate } = useMutation({
    mutationFn: (state: Decision) => decideLink(link.id, link.state, state),
    onSuccess(_, state) {
      if (!shownDefectId) {
        // The card leaves the list, so the toast offers the other decision.
        const other = state === "accepted" ? "undone" : "accepted";
        showToast(text.linkToasts[state], {
          label: other === "accepted" ? text.sameDefect : text.differentDefects,
          onClick: () => decideLink(link.id, state, other).then(refreshRegister, showErrorToast),
        });
      } else if (state === "accepted" && defectIds[0] && defectIds[0] !== shownDefectId) {
        navigate(buildDefectPath(defectIds[0]), { replace: true });
      }
    },
    onSettled: refreshRegister,
  });
  return (
    <article className={`stack ${styles.link}`} aria-label={getClassName(reference.label)}>
      <header className="row">
        <strong className="truncate">{getClassName(reference.label)}</strong>
        <Badge tone={LINK_TONES[link.state]}>{text.linkStates[link.state]}</Badge>
        <span className="muted grow truncate">
          {confidence !== null && text.confidence(Math.round(100 * confidence))}
        </span>
        {defectIds
          .filter((id) => id !== shownDefectId)
          .map((id) => (
            <Link key={id} to={buildDefectPath(id)}>
              {id}
            </Link>
          ))}
      </header>
      <div className="columns">
        {[reference, sighting].map((side) => (
          <CloseUp key={side.id} closeUpId={side.close_up_id}>
            <SightingDate sighting={side} />
          </CloseUp>
        ))}
      </div>
      {link.state !== "merged" && (
        <div className="columns">
          <DecisionButton
            icon={Link2}
            aria-pressed={link.state === "accepted"}
            onClick={() => mutate("accepted")}
          >
            {text.sameDefect}
          </DecisionButton>
          <DecisionButton
            icon={Unlink}
            aria-pressed={link.state === "undone"}
            onClick={() => mutate("undone")}
          >
            {text.differentDefects}
          </DecisionButton>
        </div>
      )}
    </article>
  );
}
