import { useSuspenseQuery } from "@tanstack/react-query";
import { BellOff, BellRing, ChevronLeft, ChevronRight } from "lucide-react";
import { useEffect } from "react";
import { useRunId } from "@/api/run";
import { buildSearch, type SearchChanges, useSearchState } from "@/hooks/useSearchState";
import { useShortcuts } from "@/hooks/useShortcuts";
import { useMessages } from "@/i18n";
import { Button } from "@/ui/Button";
import { EmptyState } from "@/ui/EmptyState";
import { Select } from "@/ui/Field";
import { QueryBoundary } from "@/ui/QueryBoundary";
import { VirtualGrid } from "@/ui/VirtualGrid";
import { createEventsQuery, EVENT_PAGE_SIZE, useConsole } from "../api";
import styles from "../components/console.module.css";
import { EVENT_ROW_HEIGHT_PX, EventRow } from "../components/EventRow";
import { messages } from "../messages";
import { EventDetails } from "./EventDetails";

function useEventFilter() {
  const [parameters, updateSearch] = useSearchState();
  return {
    cameraId: Number(parameters.get("camera")) || undefined,
    isUnacknowledgedOnly: parameters.has("unacknowledged"),
    pageIndex: Number(parameters.get("page")) || 0,
    eventId: parameters.get("event"),
    setFilter: (changes: SearchChanges) => updateSearch({ page: null, event: null, ...changes }),
  };
}

function EventList() {
  const text = useMessages(messages);
  const [parameters, updateSearch] = useSearchState();
  const { cameraId, isUnacknowledgedOnly, pageIndex, eventId, setFilter } = useEventFilter();
  const { items: events, has_more } = useSuspenseQuery(
    createEventsQuery(useRunId(), {
      camera_id: cameraId,
      unacknowledged_only: isUnacknowledgedOnly,
      offset: pageIndex * EVENT_PAGE_SIZE,
      limit: EVENT_PAGE_SIZE,
    }),
  ).data;
  const index = events.findIndex(({ id }) => id === eventId);

  // The selection is always in the URL, so a new event cannot take a decision meant for another.
  const firstId = events[0]?.id;
  useEffect(() => {
    if (!eventId && firstId) updateSearch({ event: firstId }, { replace: true });
  }, [eventId, firstId, updateSearch]);
  function moveSelection(step: number): void {
    const event = events[index + step];
    if (event) updateSearch({ event: event.id }, { replace: true });
  }
  useShortcuts({
    j: () => moveSelection(1),
    k: () => moveSelection(-1),
    arrowdown: () => moveSelection(1),
    arrowup: () => moveSelection(-1),
  });

  return (
    <>
      {events.length === 0 ? (
        <EmptyState icon={BellOff} title={text.noEvents} />
      ) : (
        <VirtualGrid
          label={text.pages.events}
          items={events}
          rowHeight={EVENT_ROW_HEIGHT_PX}
          activeIndex={index}
          getItemKey={({ id }) => id}
          renderItem={(event) => (
            <EventRow
              event={event}
              isSelected={event.id === eventId}
              to={{ search: buildSearch({ event: event.id }, parameters.toString()) }}
            />
          )}
        />
      )}
      {(pageIndex > 0 || has_more) && (
        <footer className={`columns ${styles.panelHeader}`}>
          <Button
            icon={ChevronLeft}
            disabled={pageIndex === 0}
            onClick={() => setFilter({ page: pageIndex - 1 })}
          >
            {text.newer}
          </Button>
          <Button
            icon={ChevronRight}
            disabled={!has_more}
            onClick={() => setFilter({ page: pageIndex + 1 })}
          >
            {text.older}
          </Button>
        </footer>
      )}
    </>
  );
}

export function EventsPage() {
  const text = useMessages(messages);
  const { cameras } = useConsole();
  const { cameraId, isUnacknowledgedOnly, eventId, setFilter } = useEventFilter();
  return (
    <div className={styles.split}>
      <aside className={styles.panel}>
        <header className={`row ${styles.panelHeader}`}>
          <Select
            className="grow"
            aria-label={text.camera}
            value={cameraId ?? ""}
            options={[
              ["", text.allCameras],
              ...cameras.map(({ id, name }) => [String(id), name] as const),
            ]}
            onChange={(camera) => setFilter({ camera })}
          />
          <Button
            icon={BellRing}
            aria-pressed={isUnacknowledgedOnly}
            onClick={() => setFilter({ unacknowledged: isUnacknowledgedOnly ? null : 1 })}
          >
            {text.unacknowledged}
          </Button>
        </header>
        <QueryBoundary resetKey={String(cameraId)}>
          <EventList />
        </QueryBoundary>
      </aside>
      <div className={styles.main}>
        {eventId && (
          <QueryBoundary key={eventId}>
            <EventDetails eventId={eventId} />
          </QueryBoundary>
        )}
      </div>
    </div>
  );
}
