import type { Schemas } from "@/api/client";
import { useSearchState } from "@/hooks/useSearchState";
import { useShortcuts } from "@/hooks/useShortcuts";
import { useMessages } from "@/i18n";
import { Badge } from "@/ui/Badge";
import { Notice } from "@/ui/Notice";
import { messages } from "./messages";
import { formatModelName, useModelClassNames } from "./queries";
import styles from "./teaching.module.css";
import { ListButton, RunPhotoViewer } from "./workbench";

type Photo = Schemas["ComparedPhoto"];

const SIDES = ["old", "new"] as const;
const SIDE_TONES = { old: "warning", new: "success" } as const;

function listBoxes(photo: Photo) {
  return SIDES.flatMap((side) =>
    photo[side].map((box, index) => ({ ...box, side, id: `${side}-${index}` })),
  );
}

function countBoxes(photos: Photo[], side: "old" | "new", isShared = false): number {
  return photos.flatMap((photo) => photo[side]).filter((box) => box.is_shared === isShared).length;
}

interface ComparisonViewProps {
  comparison: Schemas["Comparison"];
  newName: string;
}

/** One photo twice, with each model's boxes. Selecting a difference zooms both to it. */
export function ComparisonView({ comparison, newName }: ComparisonViewProps) {
  const text = useMessages(messages);
  const getClassName = useModelClassNames();
  const [parameters, updateSearch] = useSearchState();
  const { photos, run_id, old_model } = comparison;
  const index = Math.max(
    photos.findIndex(({ number }) => String(number) === parameters.get("photo")),
    0,
  );
  const photo = photos[index] as Photo;
  const boxes = listBoxes(photo);
  const selected = boxes.find(({ id }) => id === parameters.get("box"));
  const showPhoto = (shown?: Photo, box?: string) =>
    shown && updateSearch({ photo: shown.number, box }, { replace: true });
  const [showNext, showPrevious] = [1, -1].map((step) => () => showPhoto(photos[index + step]));
  useShortcuts({ j: showNext, arrowdown: showNext, k: showPrevious, arrowup: showPrevious });
  const titles = { old: text.oldPanel(formatModelName(old_model)), new: text.newPanel(newName) };
  const onlyTexts = { old: text.onlyOld, new: text.onlyNew };
  return (
    <div className={styles.workbench}>
      <div className={styles.sides}>
        {SIDES.map((side) => (
          <section key={side} aria-label={titles[side]}>
            <h2 className="truncate">{titles[side]}</h2>
            <RunPhotoViewer
              instanceName={side}
              runId={run_id}
              photoNumber={photo.number}
              sizeWh={photo.size_wh}
              viewKey={`${run_id} ${photo.number} ${selected?.id}`}
              focusBox={selected?.box}
              annotations={boxes
                .filter((box) => box.side === side)
                .map(({ id, box, label, score, is_shared }) => ({
                  id,
                  box,
                  label: `${getClassName(label)} ${score.toFixed(2)}`,
                  tone: is_shared ? "neutral" : SIDE_TONES[side],
                  isSelected: id === selected?.id,
                }))}
              onSelect={(id) => showPhoto(photo, id)}
            />
          </section>
        ))}
      </div>
      <aside className={`stack ${styles.panel}`}>
        <div className="row wrap">
          {SIDES.map((side) => (
            <Badge key={side} tone={SIDE_TONES[side]}>
              {`${onlyTexts[side]} ${countBoxes(photos, side)}`}
            </Badge>
          ))}
          <Badge>{`${text.both} ${countBoxes(photos, "new", true)}`}</Badge>
        </div>
        <ul aria-label={text.differences}>
          {photos.map((listed) => (
            <li key={listed.number}>
              <ListButton
                isCurrent={listed === photo && !selected}
                onClick={() => showPhoto(listed)}
              >
                <span className="grow">{`P${listed.number}`}</span>
                {listBoxes(listed).every(({ is_shared }) => is_shared) && (
                  <span className="muted">{text.same}</span>
                )}
                {SIDES.filter((side) => countBoxes([listed], side) > 0).map((side) => (
                  <Badge key={side} tone={SIDE_TONES[side]}>
                    {`${side === "old" ? "−" : "+"}${countBoxes([listed], side)}`}
                  </Badge>
                ))}
              </ListButton>
              {listed === photo && (
                <ul>
                  {boxes
                    .filter(({ is_shared }) => !is_shared)
                    .map(({ id, label, side }) => (
                      <li key={id}>
                        <ListButton
                          isCurrent={id === selected?.id}
                          onClick={() => showPhoto(photo, id)}
                        >
                          <span className="grow truncate">{getClassName(label)}</span>
                          <Badge tone={SIDE_TONES[side]}>{onlyTexts[side]}</Badge>
                        </ListButton>
                      </li>
                    ))}
                </ul>
              )}
            </li>
          ))}
        </ul>
        {photo.is_reviewed && <Notice>{text.reviewedPhoto}</Notice>}
      </aside>
    </div>
  );
}
