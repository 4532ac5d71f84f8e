import { useMutation } from "@tanstack/react-query";
import { LocateFixed, Plus, UtilityPole } from "lucide-react";
import { INLINE_ERROR } from "@/api/queryClient";
import { formatTowerName, type Photo, useRunId } from "@/api/run";
import { useMessages } from "@/i18n";
import { type Choice, ChoiceDialog, containsText } from "@/ui/ChoiceDialog";
import { messages } from "../messages";
import { assignPhotos, type TowerChoice } from "../state/decisions";
import { useFindings } from "../state/useFindings";
import { showUndoToast } from "./undo";

export function AssignDialog({ photos, onClose }: { photos: Photo[]; onClose: () => void }) {
  const text = useMessages(messages);
  const runId = useRunId();
  const { towers } = useFindings();
  const { mutate, error, isPending } = useMutation({
    mutationFn: (choice: TowerChoice) => assignPhotos(runId, photos, choice),
    onSuccess() {
      showUndoToast(runId, text.assigned(photos.length));
      onClose();
    },
    meta: INLINE_ERROR,
  });

  function listChoices(searchText: string): Choice<TowerChoice>[] {
    const choices: Choice<TowerChoice>[] = [...towers.values()]
      .filter(
        (tower) => tower.kind !== "unassigned" && containsText(formatTowerName(tower), searchText),
      )
      .map((tower) => ({
        key: tower.id,
        text: formatTowerName(tower),
        icon: UtilityPole,
        value: { tower_id: tower.id },
      }));
    if (!searchText && photos.some((photo) => photo.is_tower_chosen)) {
      choices.unshift({
        key: "automatic",
        text: text.automaticTower,
        icon: LocateFixed,
        value: {},
      });
    }
    if (searchText && choices.every((choice) => choice.text !== searchText)) {
      choices.push({
        key: "new",
        text: text.newTower(searchText),
        icon: Plus,
        value: { new_tower_name: searchText },
      });
    }
    return choices;
  }

  return (
    <ChoiceDialog
      title={text.assignTitle(photos.length)}
      searchLabel={text.searchTower}
      listChoices={listChoices}
      onChoose={mutate}
      onClose={onClose}
      error={error}
      isBusy={isPending}
    />
  );
}
