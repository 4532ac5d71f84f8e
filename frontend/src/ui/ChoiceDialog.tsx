import type { LucideIcon } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useState } from "react";
import styles from "./ChoiceDialog.module.css";
import { Dialog } from "./Dialog";
import { Notice } from "./Notice";
import { VirtualGrid } from "./VirtualGrid";

export interface Choice<Value> {
  key: string;
  text: string;
  icon?: LucideIcon;
  detail?: ReactNode;
  value: Value;
}

interface ChoiceDialogProps<Value> {
  title: string;
  searchLabel: string;
  /** Return the choices for the trimmed search text. */
  listChoices: (searchText: string) => Choice<Value>[];
  onChoose: (value: Value) => void;
  onClose: () => void;
  error?: Error | null;
  isBusy?: boolean;
}

const MAX_SEARCH_LENGTH = 80;

export function containsText(text: string, searchText: string): boolean {
  return text.toLowerCase().includes(searchText.toLowerCase());
}

/** A searchable list. Nothing is preselected until the user types or presses an arrow key. */
export function ChoiceDialog<Value>(props: ChoiceDialogProps<Value>) {
  const [searchText, setSearchText] = useState("");
  const [activeIndex, setActiveIndex] = useState(-1);
  const choices = props.listChoices(searchText.trim());

  function submitChoice(choice: Choice<Value> | undefined): void {
    if (choice && !props.isBusy) props.onChoose(choice.value);
  }

  function handleKeyDown(event: KeyboardEvent): void {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step || event.nativeEvent.isComposing) return;
    event.preventDefault();
    setActiveIndex(Math.max(0, Math.min(activeIndex + step, choices.length - 1)));
  }

  return (
    <Dialog
      title={props.title}
      onClose={props.onClose}
      onSubmit={() => submitChoice(choices[activeIndex])}
    >
      <input
        data-autofocus
        aria-label={props.searchLabel}
        placeholder={props.searchLabel}
        maxLength={MAX_SEARCH_LENGTH}
        value={searchText}
        onKeyDown={handleKeyDown}
        onChange={({ target }) => {
          setSearchText(target.value);
          setActiveIndex(target.value.trim() ? 0 : -1);
        }}
      />
      {props.error && <Notice tone="danger">{props.error.message}</Notice>}
      <div className={styles.list} aria-busy={props.isBusy}>
        <VirtualGrid
          label={props.title}
          items={choices}
          rowHeight={38}
          activeIndex={activeIndex}
          getItemKey={({ key }) => key}
          renderItem={({ text, icon: Icon, detail }, index) => (
            <button
              type="button"
              className={`row ${styles.choice}`}
              aria-current={index === activeIndex}
              onClick={() => submitChoice(choices[index])}
            >
              {Icon && <Icon />}
              <span className="grow truncate">{text}</span>
              {detail}
            </button>
          )}
        />
      </div>
    </Dialog>
  );
}
