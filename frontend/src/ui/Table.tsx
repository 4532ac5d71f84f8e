import { useVirtualizer } from "@tanstack/react-virtual";
import { type ReactNode, useRef } from "react";
import styles from "./Table.module.css";

export interface Column<Row> {
  header: string;
  renderCell: (row: Row) => ReactNode;
  /** In pixels. Columns without a width share the remaining space. */
  width?: number;
  isNumeric?: boolean;
}

const MIN_COLUMN_WIDTH_PX = 110;

interface TableProps<Row> {
  label: string;
  columns: Column<Row>[];
  rows: readonly Row[];
  getRowKey: (row: Row) => string | number;
  rowHeight?: number;
}

/** A table that renders only its visible rows. Put a link in a cell to make a row navigable. */
export function Table<Row>({ label, columns, rows, getRowKey, rowHeight = 44 }: TableProps<Row>) {
  const ref = useRef<HTMLDivElement>(null);
  const virtualizer = useVirtualizer({
    count: rows.length,
    getScrollElement: () => ref.current,
    estimateSize: () => rowHeight,
    overscan: 10,
  });
  const minWidth = columns.reduce((sum, { width = MIN_COLUMN_WIDTH_PX }) => sum + width, 0);
  const items = virtualizer.getVirtualItems();
  const paddingBottom = virtualizer.getTotalSize() - (items.at(-1)?.end ?? 0);
  return (
    <div ref={ref} className={styles.scroller}>
      <table
        className={styles.table}
        aria-label={label}
        aria-rowcount={rows.length + 1}
        style={{ minWidth }}
      >
        <thead>
          <tr>
            {columns.map(({ header, width, isNumeric }) => (
              <th key={header} style={{ width }} data-numeric={isNumeric}>
                {header}
              </th>
            ))}
          </tr>
        </thead>
        <tbody style={{ "--before": `${items[0]?.start ?? 0}px`, "--after": `${paddingBottom}px` }}>
          {items.map(({ index }) => {
            const row = rows[index] as Row;
            return (
              <tr key={getRowKey(row)} style={{ height: rowHeight }} aria-rowindex={index + 2}>
                {columns.map(({ header, renderCell, isNumeric }) => (
                  <td key={header} data-numeric={isNumeric}>
                    {renderCell(row)}
                  </td>
                ))}
              </tr>
            );
          })}
        </tbody>
      </table>
    </div>
  );
}
