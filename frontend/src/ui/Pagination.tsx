import { ChevronFirst, ChevronLast, ChevronLeft, ChevronRight } from "lucide-react";
import { useSearchState } from "@/hooks/useSearchState";
import { useShortcuts } from "@/hooks/useShortcuts";
import { defineMessages, useMessages } from "@/i18n";
import { formatCount } from "@/i18n/format";
import { Button } from "./Button";

const messages = defineMessages({
  en: {
    pages: "Pages",
    first: "First page",
    previous: "Previous page",
    next: "Next page",
    last: "Last page",
    formatRange: (range: string, total: string) => `${range} of ${total}`,
  },
  zh: {
    pages: "分页",
    first: "首页",
    previous: "上一页",
    next: "下一页",
    last: "末页",
    formatRange: (range, total) => `第 ${range} 条，共 ${total} 条`,
  },
});

/** Return the URL's `offset` parameter, or 0 if it is not valid. */
export function useOffset(): number {
  const text = useSearchState()[0].get("offset") ?? "";
  return /^\d{1,9}$/.test(text) ? Number(text) : 0;
}

interface PaginationProps {
  pageSize: number;
  rowCount: number;
  /** Pass `hasMore` instead if the total is unknown. */
  total?: number;
  hasMore?: boolean;
}

/** Buttons and the keys "[" and "]" for the URL's `offset` parameter. */
export function Pagination({ pageSize, rowCount, total, hasMore }: PaginationProps) {
  const text = useMessages(messages);
  const [, updateSearch] = useSearchState();
  const offset = useOffset();
  const hasNext = hasMore ?? offset + pageSize < (total ?? 0);
  const showPage = (start: number) => updateSearch({ offset: start > 0 ? start : null });
  const showPrevious = () => showPage(offset - pageSize);
  const showNext = () => showPage(offset + pageSize);
  useShortcuts({ "[": offset > 0 ? showPrevious : undefined, "]": hasNext ? showNext : undefined });
  const range = rowCount > 0 ? `${formatCount(offset + 1)}–${formatCount(offset + rowCount)}` : "0";
  return (
    <nav className="row" aria-label={text.pages}>
      <span className="muted grow" role="status">
        {total === undefined ? range : text.formatRange(range, formatCount(total))}
      </span>
      {(offset > 0 || hasNext) && (
        <>
          <Button
            icon={ChevronFirst}
            label={text.first}
            disabled={offset === 0}
            onClick={() => showPage(0)}
          />
          <Button
            icon={ChevronLeft}
            label={text.previous}
            shortcut="["
            disabled={offset === 0}
            onClick={showPrevious}
          />
          <Button
            icon={ChevronRight}
            label={text.next}
            shortcut="]"
            disabled={!hasNext}
            onClick={showNext}
          />
          {total !== undefined && (
            <Button
              icon={ChevronLast}
              label={text.last}
              disabled={!hasNext}
              onClick={() => showPage(Math.floor((total - 1) / pageSize) * pageSize)}
            />
          )}
        </>
      )}
    </nav>
  );
}
