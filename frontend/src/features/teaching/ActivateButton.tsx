import { Check, Undo2 } from "lucide-react";
import { DecisionButton } from "@/features/review/components/DecisionButton";
import { useMessages } from "@/i18n";
import { Badge } from "@/ui/Badge";
import { messages } from "./messages";
import { formatModelName, useActivateModel, useTaughtModels } from "./queries";

export function ActivateButton({ modelId }: { modelId: string }) {
  const text = useMessages(messages);
  const { active_model } = useTaughtModels();
  const { mutate, isPending } = useActivateModel();
  return modelId === active_model ? (
    <Badge tone="success" icon={Check}>
      {text.active}
    </Badge>
  ) : (
    <DecisionButton icon={Check} isBusy={isPending} onClick={() => mutate(modelId)}>
      {text.activate}
    </DecisionButton>
  );
}

export function SwitchBackButton() {
  const text = useMessages(messages);
  const { previous_model } = useTaughtModels();
  const { mutate } = useActivateModel();
  return (
    previous_model && (
      <DecisionButton icon={Undo2} onClick={() => mutate(previous_model)}>
        {text.switchBack(formatModelName(previous_model))}
      </DecisionButton>
    )
  );
}
