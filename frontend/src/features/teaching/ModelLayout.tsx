import { ChartColumn, Columns2, Lightbulb } from "lucide-react";
import { NavLink, Outlet, useLocation } from "react-router";
import styles from "@/app/RunLayout.module.css";
import { useMessages } from "@/i18n";
import { QueryBoundary } from "@/ui/QueryBoundary";
import { ActivateButton, SwitchBackButton } from "./ActivateButton";
import { messages } from "./messages";
import { buildModelPath, useTaughtModel, useTaughtModels } from "./queries";

const TABS = [
  ["figures", ChartColumn],
  ["proposals", Lightbulb],
  ["comparison", Columns2],
] as const;

export function ModelLayout() {
  const text = useMessages(messages);
  const { id, name } = useTaughtModel();
  const { active_model } = useTaughtModels();
  const { pathname } = useLocation();
  return (
    <>
      <title>{`${name} · linepatrol`}</title>
      <header className={styles.header}>
        <h1 className="truncate">{name}</h1>
        <nav aria-label={text.model}>
          {TABS.map(([tab, Icon]) => (
            <NavLink
              key={tab}
              end
              to={buildModelPath(name, tab === "figures" ? "" : tab)}
              title={text[tab]}
            >
              <Icon />
              <span>{text[tab]}</span>
            </NavLink>
          ))}
        </nav>
        <ActivateButton modelId={id} />
        {id === active_model && <SwitchBackButton />}
      </header>
      <QueryBoundary key={id} resetKey={pathname}>
        <Outlet />
      </QueryBoundary>
    </>
  );
}
