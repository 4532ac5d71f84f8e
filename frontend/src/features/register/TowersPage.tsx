import { useSuspenseQuery } from "@tanstack/react-query";
import { SearchX } from "lucide-react";
import { Link } from "react-router";
import type { Schemas } from "@/api/client";
import { formatTowerName } from "@/api/run";
import { useSearchState } from "@/hooks/useSearchState";
import { useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { containsText } from "@/ui/ChoiceDialog";
import { EmptyState } from "@/ui/EmptyState";
import { Page } from "@/ui/Page";
import { SearchInput } from "@/ui/SearchInput";
import { type Column, Table } from "@/ui/Table";
import { buildCountColumns } from "./counts";
import { messages } from "./messages";
import { buildTowerHistoryPath, towerCountsQuery } from "./queries";

type TowerCounts = Schemas["TowerCounts"];

export function TowerTable({ towers }: { towers: TowerCounts[] }) {
  const text = useMessages(messages);
  const common = useMessages(commonMessages);
  const columns: Column<TowerCounts>[] = [
    {
      header: common.tower,
      renderCell: ({ tower }) => (
        <Link to={buildTowerHistoryPath(tower.id)}>{formatTowerName(tower)}</Link>
      ),
    },
    ...buildCountColumns<TowerCounts>(({ counts }) => counts),
  ];
  return (
    <Table label={text.towers} columns={columns} rows={towers} getRowKey={(row) => row.tower.id} />
  );
}

export function TowersPage() {
  const text = useMessages(messages);
  const [parameters] = useSearchState();
  const matches = useSuspenseQuery(towerCountsQuery).data.filter(({ tower }) =>
    containsText(
      [formatTowerName(tower), ...Object.values(tower.attributes)].join(" "),
      parameters.get("search") ?? "",
    ),
  );
  return (
    <Page title={text.towers} actions={<SearchInput label={text.searchTowers} />}>
      {matches.length > 0 ? (
        <TowerTable towers={matches} />
      ) : (
        <EmptyState icon={SearchX} title={text.noMatches} />
      )}
    </Page>
  );
}
