import { useSuspenseQuery } from "@tanstack/react-query";
import { Drone, Plus, SearchX } from "lucide-react";
import { useApplication } from "@/api/application";
import { describeError } from "@/api/errors";
import { runsQuery } from "@/api/run";
import { useSearchState } from "@/hooks/useSearchState";
import { useMessages } from "@/i18n";
import { LinkButton } from "@/ui/Button";
import { EmptyState } from "@/ui/EmptyState";
import { Notice } from "@/ui/Notice";
import { Page } from "@/ui/Page";
import { FlightDialog } from "./FlightDialog";
import { FlightTable } from "./FlightTable";
import { JobList } from "./JobList";
import { messages } from "./messages";

export function FlightsPage() {
  const text = useMessages(messages);
  const application = useApplication();
  const { items: runs, unavailable } = useSuspenseQuery(runsQuery).data;
  const [parameters, updateSearch] = useSearchState();
  const searchText = parameters.get("search") ?? "";
  const matches = runs.filter(({ name }) => name.toLowerCase().includes(searchText.toLowerCase()));
  const importTarget = parameters.get("import");
  const newFlightButton = (
    <LinkButton variant="primary" icon={Plus} to="?import=new">
      {text.newFlight}
    </LinkButton>
  );
  return (
    <Page
      title={text.flights}
      description={text.workspace(application.name)}
      actions={
        runs.length > 0 && (
          <>
            <input
              type="search"
              aria-label={text.search}
              placeholder={text.search}
              value={searchText}
              onChange={({ target }) => updateSearch({ search: target.value }, { replace: true })}
            />
            {newFlightButton}
          </>
        )
      }
    >
      <JobList />
      {unavailable.map(({ name, error }) => (
        <Notice key={name} tone="warning">
          <strong>{name}</strong> {describeError(error)}
        </Notice>
      ))}
      {matches.length > 0 && <FlightTable runs={matches} />}
      {runs.length > 0 && matches.length === 0 && (
        <EmptyState icon={SearchX} title={text.noMatches} />
      )}
      {runs.length === 0 && (
        <EmptyState
          icon={Drone}
          tone="accent"
          title={text.noFlights}
          description={text.noFlightsHint}
        >
          {newFlightButton}
        </EmptyState>
      )}
      {importTarget && (
        <FlightDialog
          run={runs.find(({ id }) => id === importTarget)}
          onClose={() => updateSearch({ import: null }, { replace: true })}
        />
      )}
    </Page>
  );
}
