import { Languages, Moon, Sun, SunMoon, User } from "lucide-react";
import { useState } from "react";
import { Link, NavLink } from "react-router";
import { useApplication } from "@/api/application";
import { useStore } from "@/hooks/store";
import { useLanguage, useMessages } from "@/i18n";
import { commonMessages } from "@/i18n/common";
import { listNavigationEntries } from "./features";
import iconUrl from "./icon.svg";
import { messages } from "./messages";
import { setLanguage, themeStore, useReviewer } from "./preferences";
import { ReviewerDialog } from "./ReviewerDialog";
import styles from "./Shell.module.css";

const THEME_ICONS = { system: SunMoon, light: Sun, dark: Moon };
const NEXT_THEMES = { system: "dark", dark: "light", light: "system" } as const;

export function Sidebar() {
  const text = useMessages(messages);
  const common = useMessages(commonMessages);
  const application = useApplication();
  const language = useLanguage();
  const theme = useStore(themeStore);
  const reviewer = useReviewer();
  const [isEditingReviewer, setEditingReviewer] = useState(!reviewer);
  const ThemeIcon = THEME_ICONS[theme];
  return (
    <nav className={styles.sidebar} aria-label={text.mainNavigation}>
      <Link to="/" className={styles.logo} title={`linepatrol ${application.version}`}>
        <img src={iconUrl} alt="linepatrol" />
      </Link>
      {listNavigationEntries(application).map(({ path, icon: Icon, label }) => (
        <NavLink key={path} to={path} className={styles.entry}>
          <Icon />
          <span>{label[language]}</span>
        </NavLink>
      ))}
      <span className="grow" />
      <button
        type="button"
        className={styles.entry}
        title={text.switchLanguage}
        onClick={() => setLanguage(language === "en" ? "zh" : "en")}
      >
        <Languages />
        <span>{text.otherLanguage}</span>
      </button>
      <button
        type="button"
        className={styles.entry}
        title={text.theme}
        onClick={() => themeStore.set(NEXT_THEMES[theme])}
      >
        <ThemeIcon />
        <span>{text.themes[theme]}</span>
      </button>
      <button
        type="button"
        className={styles.entry}
        title={`${common.reviewer}: ${reviewer}`}
        onClick={() => setEditingReviewer(true)}
      >
        <User />
        <span>{reviewer || common.reviewer}</span>
      </button>
      {isEditingReviewer && <ReviewerDialog onClose={() => setEditingReviewer(false)} />}
    </nav>
  );
}
