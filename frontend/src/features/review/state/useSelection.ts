import { useRef, useState } from "react";

/** Multi-selection over `items`. A change of `resetKey` clears it. */
export function useSelection<Item extends { number: string | number }>(
  items: readonly Item[],
  resetKey: string,
) {
  // Each item is kept as it was when selected, so a decision sends the version that the user saw.
  const [state, setState] = useState({ resetKey, itemsByNumber: new Map<Item["number"], Item>() });
  const anchorIndex = useRef(0);
  const { itemsByNumber } = state;

  function replaceSelection(selected: readonly Item[]): void {
    setState({ resetKey, itemsByNumber: new Map(selected.map((item) => [item.number, item])) });
  }
  if (state.resetKey !== resetKey) replaceSelection([]);
  const selected = items.flatMap(({ number }) => itemsByNumber.get(number) ?? []);

  return {
    selected,
    replace: replaceSelection,
    has: (item: Item) => itemsByNumber.has(item.number),
    /** Toggle the item at `index`, or with `isRange` add all from the last toggled item to it. */
    toggle(index: number, isRange = false): void {
      const item = items[index];
      if (!item) return;
      const start = isRange ? anchorIndex.current : index;
      anchorIndex.current = index;
      replaceSelection(
        !isRange && itemsByNumber.has(item.number)
          ? selected.filter(({ number }) => number !== item.number)
          : [...items.slice(Math.min(start, index), Math.max(start, index) + 1), ...selected],
      );
    },
  };
}
