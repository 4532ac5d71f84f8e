import { type LucideIcon, X } from "lucide-react";
import { useMessages } from "@/i18n";
import { Button } from "@/ui/Button";
import { messages } from "./messages";

interface SelectedItemProps {
  icon: LucideIcon;
  name: string;
  onRemove: () => void;
}

export function SelectedItem({ icon: Icon, name, onRemove }: SelectedItemProps) {
  const text = useMessages(messages);
  return (
    <div className="row">
      <Icon className="muted" />
      <strong className="grow truncate">{name}</strong>
      <Button variant="ghost" icon={X} label={text.remove} onClick={onRemove} />
    </div>
  );
}
