import {
  CalendarClock,
  Drone,
  FileText,
  History,
  LayoutDashboard,
  Link2,
  List,
  UtilityPole,
} from "lucide-react";
import { useState } from "react";
import { NavLink, Outlet, useLocation } from "react-router";
import styles from "@/app/RunLayout.module.css";
import { useMessages } from "@/i18n";
import { formatCount } from "@/i18n/format";
import { Badge } from "@/ui/Badge";
import { Button } from "@/ui/Button";
import { QueryBoundary } from "@/ui/QueryBoundary";
import { DueDaysDialog } from "./DueDaysDialog";
import { messages } from "./messages";
import { useRegister } from "./queries";

const TABS = [
  ["overview", LayoutDashboard],
  ["defects", List],
  ["towers", UtilityPole],
  ["links", Link2],
  ["flights", Drone],
  ["reports", FileText],
  ["audit", History],
] as const;

export function RegisterLayout() {
  const text = useMessages(messages);
  const { suggested_link_count: linkCount } = useRegister();
  const { pathname } = useLocation();
  const [isEditingRules, setEditingRules] = useState(false);
  return (
    <>
      <header className={styles.header}>
        <h1 className="truncate">{text.register}</h1>
        <nav aria-label={text.register}>
          {TABS.map(([name, Icon]) => (
            <NavLink
              key={name}
              to={name === "overview" ? "/register" : name}
              end={name === "overview"}
              title={text[name]}
            >
              <Icon />
              <span>{text[name]}</span>
              {name === "links" && linkCount > 0 && <Badge>{formatCount(linkCount)}</Badge>}
            </NavLink>
          ))}
        </nav>
        <Button variant="ghost" icon={CalendarClock} onClick={() => setEditingRules(true)}>
          {text.dueRules}
        </Button>
      </header>
      <QueryBoundary resetKey={pathname}>
        <Outlet />
      </QueryBoundary>
      {isEditingRules && <DueDaysDialog onClose={() => setEditingRules(false)} />}
    </>
  );
}
