import { useMutation, useSuspenseQuery } from "@tanstack/react-query";
import { Check, Lightbulb, Play, SquareDashedMousePointer, X } from "lucide-react";
import { api, type Schemas, unwrap } from "@/api/client";
import { queryClient } from "@/api/queryClient";
import { buildRunPath } from "@/api/run";
import { getReviewer } from "@/app/preferences";
import { DecisionButton } from "@/features/review/components/DecisionButton";
import { buildSearch, useSearchState } from "@/hooks/useSearchState";
import { useShortcuts } from "@/hooks/useShortcuts";
import { useMessages } from "@/i18n";
import { Badge, StateBadge } from "@/ui/Badge";
import { LinkButton } from "@/ui/Button";
import { EmptyState } from "@/ui/EmptyState";
import { Notice } from "@/ui/Notice";
import { STATE_TONES } from "@/ui/tone";
import { messages } from "./messages";
import { useModelClassNames, useTaughtModel } from "./queries";
import styles from "./teaching.module.css";
import { ListButton, RunPhotoViewer } from "./workbench";

type Proposal = Schemas["ProposalView"];

/** A proposed box, or a whole photo if `box` is undefined. */
interface Item {
  id: string;
  proposal: Proposal;
  boxIndex: number;
  box?: Schemas["ProposedBox"];
}

function listItems(proposal: Proposal): Item[] {
  const boxes = proposal.boxes.length > 0 ? proposal.boxes : [undefined];
  return boxes.map((box, boxIndex) => ({
    id: `${proposal.index}-${boxIndex}`,
    proposal,
    boxIndex,
    box,
  }));
}

const isOpen = ({ box }: Item) => box?.state === "open";

export function ProposalsPage() {
  const text = useMessages(messages);
  const getClassName = useModelClassNames();
  const model = useTaughtModel();
  const params = { path: { name: model.name } };
  const { data: proposals } = useSuspenseQuery({
    queryKey: ["runs", "proposals", model.name], // The runs hold the decisions.
    queryFn: () => unwrap(api.GET("/api/teaching/models/{name}/proposals", { params })),
    staleTime: 0,
  });
  const [parameters, updateSearch] = useSearchState();
  const items = proposals.flatMap(listItems);
  const index = Math.max(
    items.findIndex(({ id }) => id === parameters.get("box")),
    0,
  );
  const current = items[index];
  const showItem = (item?: Item) => item && updateSearch({ box: item.id }, { replace: true });

  const { mutate, isPending } = useMutation({
    mutationFn: ({ item, state }: { item: Item; state: "confirmed" | "rejected" }) =>
      unwrap(
        api.POST("/api/teaching/models/{name}/proposals", {
          params,
          body: {
            reviewer: getReviewer(),
            proposal_index: item.proposal.index,
            box_index: item.boxIndex,
            expected_state: item.box?.state ?? "open",
            state,
          },
        }),
      ),
    onSettled: () => queryClient.invalidateQueries({ queryKey: ["runs", "proposals"] }),
  });

  function decideBox(state: "confirmed" | "rejected"): void {
    if (!current?.box || isPending) return;
    const next = [...items.slice(index + 1), ...items.slice(0, index)].find(isOpen);
    mutate({ item: current, state }, { onSuccess: () => showItem(next) });
  }

  const [showNext, showPrevious] = [1, -1].map((step) => () => showItem(items[index + step]));
  // The keys skip decided boxes, so that a series of them cannot overturn the last decision.
  const canUseKeys = current && isOpen(current);
  useShortcuts({
    c: canUseKeys ? () => decideBox("confirmed") : undefined,
    x: canUseKeys ? () => decideBox("rejected") : undefined,
    j: showNext,
    arrowdown: showNext,
    k: showPrevious,
    arrowup: showPrevious,
  });
  if (!current) {
    return (
      <EmptyState icon={Lightbulb} title={text.noProposals} description={text.noProposalsHint} />
    );
  }

  const { proposal } = current;
  const photoItems = items.filter((item) => item.proposal === proposal);
  return (
    <div className={styles.workbench}>
      <RunPhotoViewer
        runId={proposal.run_id}
        photoNumber={proposal.photo}
        sizeWh={proposal.size_wh}
        viewKey={current.id}
        focusBox={current.box?.box}
        annotations={photoItems.flatMap(({ id, box }) =>
          box
            ? {
                id,
                box: box.box,
                label: `${getClassName(box.label)} ${box.score.toFixed(2)}`,
                tone: STATE_TONES[box.state],
                isDashed: box.state !== "confirmed",
                isSelected: id === current.id,
              }
            : [],
        )}
        onSelect={(id) => showItem(photoItems.find((item) => item.id === id))}
      />
      <aside className={`stack ${styles.panel}`}>
        <p className="muted">{current.box ? text.proposalsHint : text.noBoxes}</p>
        <div className="columns">
          <DecisionButton
            variant="success"
            icon={Check}
            shortcut={canUseKeys ? "C" : undefined}
            disabled={!current.box || current.box.state === "confirmed"}
            onClick={() => decideBox("confirmed")}
          >
            {text.accept}
          </DecisionButton>
          <DecisionButton
            variant="danger"
            icon={X}
            shortcut={canUseKeys ? "X" : undefined}
            disabled={!current.box || current.box.state === "rejected"}
            onClick={() => decideBox("rejected")}
          >
            {text.reject}
          </DecisionButton>
        </div>
        <LinkButton
          icon={SquareDashedMousePointer}
          to={buildRunPath(proposal.run_id, "photos", { photo: proposal.photo })}
        >
          {text.drawMissing}
        </LinkButton>
        <ul aria-label={text.proposals}>
          {proposals.map((listed) => (
            <li key={listed.index}>
              <ListButton
                isCurrent={listed === proposal && !current.box}
                onClick={() => showItem(listItems(listed)[0])}
              >
                <span className="grow truncate">{`P${listed.photo} · ${listed.photo_name}`}</span>
                <Badge>{`${listed.boxes.filter(({ state }) => state !== "open").length} / ${listed.boxes.length}`}</Badge>
              </ListButton>
              {listed === proposal && (
                <ul>
                  {photoItems.map(
                    (item) =>
                      item.box && (
                        <li key={item.id}>
                          <ListButton isCurrent={item === current} onClick={() => showItem(item)}>
                            <span className="grow truncate">{getClassName(item.box.label)}</span>
                            <span className="muted">{item.box.score.toFixed(2)}</span>
                            <StateBadge state={item.box.state} />
                          </ListButton>
                        </li>
                      ),
                  )}
                </ul>
              )}
            </li>
          ))}
        </ul>
        {!items.some(isOpen) && <Notice tone="success">{text.allDecided}</Notice>}
        <LinkButton icon={Play} to={`/teaching${buildSearch({ train: model.id })}`}>
          {text.trainAgain}
        </LinkButton>
      </aside>
    </div>
  );
}
