import { useVirtualizer } from "@tanstack/react-virtual";
import { type ReactNode, useEffect, useRef } from "react";
import { useElementSize } from "@/hooks/useElementSize";
import styles from "./VirtualGrid.module.css";

interface VirtualGridProps<Item> {
  label: string;
  items: readonly Item[];
  getItemKey: (item: Item) => string | number;
  renderItem: (item: Item, index: number) => ReactNode;
  rowHeight: number;
  /** Without it, the grid is a list with one column. */
  minColumnWidth?: number;
  /** The index of the item to keep in view. */
  activeIndex?: number;
  onColumnCountChange?: (columnCount: number) => void;
}

/** A scrolling list or grid that renders only its visible rows. */
export function VirtualGrid<Item>(props: VirtualGridProps<Item>) {
  const {
    items,
    rowHeight,
    minColumnWidth = Infinity,
    activeIndex = -1,
    onColumnCountChange,
  } = props;
  const ref = useRef<HTMLElement>(null);
  const columnCount = Math.max(1, Math.floor(useElementSize(ref).width / minColumnWidth));
  const virtualizer = useVirtualizer({
    count: Math.ceil(items.length / columnCount),
    getScrollElement: () => ref.current,
    estimateSize: () => rowHeight,
    scrollPaddingStart: columnCount === 1 ? rowHeight : 0,
    scrollPaddingEnd: columnCount === 1 ? rowHeight : 0,
    overscan: 2,
    useFlushSync: false,
  });
  useEffect(() => onColumnCountChange?.(columnCount), [columnCount, onColumnCountChange]);
  useEffect(() => {
    if (activeIndex >= 0) virtualizer.scrollToIndex(Math.floor(activeIndex / columnCount));
  }, [activeIndex, columnCount, virtualizer]);
  return (
    <section ref={ref} className={styles.scroller} aria-label={props.label}>
      <ul style={{ height: virtualizer.getTotalSize(), "--width": `${100 / columnCount}%` }}>
        {virtualizer.getVirtualItems().flatMap(({ index: rowIndex, start }) => {
          const firstIndex = rowIndex * columnCount;
          return items.slice(firstIndex, firstIndex + columnCount).map((item, columnIndex) => (
            <li
              key={props.getItemKey(item)}
              style={{
                top: start,
                left: `${(100 * columnIndex) / columnCount}%`,
                height: rowHeight,
              }}
            >
              {props.renderItem(item, firstIndex + columnIndex)}
            </li>
          ));
        })}
      </ul>
    </section>
  );
}
