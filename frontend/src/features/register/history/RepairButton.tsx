import { RotateCcw, Wrench } from "lucide-react";
import { DecisionButton } from "@/features/review/components/DecisionButton";
import { useMessages } from "@/i18n";
import { showToast } from "@/ui/toasts";
import { messages } from "../messages";
import { type Defect, useChangeDefect } from "../queries";

export function RepairButton({ defect }: { defect: Defect }) {
  const text = useMessages(messages);
  const { mutate, isPending } = useChangeDefect(defect.id);
  const isRepaired = defect.status === "repaired";

  function toggleRepair(): void {
    if (isPending) return;
    const toast = (isRepaired ? text.reopenedToast : text.repairedToast)(defect.id);
    mutate(
      { version: defect.version, change: { status: isRepaired ? "open" : "repaired" } },
      { onSuccess: () => showToast(toast) },
    );
  }

  return (
    <DecisionButton icon={isRepaired ? RotateCcw : Wrench} onClick={toggleRepair}>
      {isRepaired ? text.reopen : text.markRepaired}
    </DecisionButton>
  );
}
