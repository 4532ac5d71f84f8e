import { useSuspenseQuery } from "@tanstack/react-query";
import { Link2 } from "lucide-react";
import { api, unwrap } from "@/api/client";
import { useSearchState } from "@/hooks/useSearchState";
import { useMessages } from "@/i18n";
import { EmptyState } from "@/ui/EmptyState";
import { Select } from "@/ui/Field";
import { Page } from "@/ui/Page";
import { Pagination, useOffset } from "@/ui/Pagination";
import { findKey } from "../defects/selection";
import { messages } from "../messages";
import styles from "../register.module.css";
import { LinkCard } from "./LinkCard";

const PAGE_SIZE = 20;

export function LinksPage() {
  const text = useMessages(messages);
  const [parameters, updateSearch] = useSearchState();
  const state = findKey(text.linkStates, parameters.get("state")) ?? "suggested";
  const query = { state, offset: useOffset(), limit: PAGE_SIZE };
  const { items, total } = useSuspenseQuery({
    queryKey: ["register", "links", query],
    queryFn: () => unwrap(api.GET("/api/register/links", { params: { query } })),
  }).data;
  return (
    <Page
      title={text.links}
      description={state === "suggested" ? text.linksHint : undefined}
      actions={
        <Select
          aria-label={text.status}
          value={state}
          options={Object.entries(text.linkStates)}
          onChange={(value) => updateSearch({ state: value, offset: null })}
        />
      }
    >
      {items.length === 0 && <EmptyState icon={Link2} title={text.noLinks} />}
      <div key={query.offset} className={styles.cards}>
        {items.map((link) => (
          <LinkCard key={link.id} link={link} />
        ))}
      </div>
      {total > 0 && <Pagination pageSize={PAGE_SIZE} rowCount={items.length} total={total} />}
    </Page>
  );
}
