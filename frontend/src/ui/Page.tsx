import type { ReactNode } from "react";
import styles from "./Page.module.css";

interface SectionProps {
  title: string;
  description?: string;
  actions?: ReactNode;
  children: ReactNode;
}

function Heading({ description, actions, children }: Omit<SectionProps, "title">) {
  return (
    <header className="row wrap">
      <div className="grow">
        {children}
        {description && <p className="muted">{description}</p>}
      </div>
      {actions}
    </header>
  );
}

/** A scrolling page with a heading, which is also the title of the browser tab. */
export function Page({ title, children, ...heading }: SectionProps) {
  return (
    <div className={styles.page}>
      <title>{`${title} · linepatrol`}</title>
      <Heading {...heading}>
        <h1>{title}</h1>
      </Heading>
      {children}
    </div>
  );
}

export function Card({ title, children, ...heading }: SectionProps) {
  return (
    <section className={`stack ${styles.card}`} aria-label={title}>
      <Heading {...heading}>
        <h2>{title}</h2>
      </Heading>
      {children}
    </section>
  );
}

/** A full-width row of filters and buttons. */
export function Toolbar({ children }: { children: ReactNode }) {
  return <div className={`row wrap ${styles.toolbar}`}>{children}</div>;
}

/** A list of names and values. It omits empty values. */
export function PropertyList({ entries }: { entries: [name: string, value: ReactNode][] }) {
  return (
    <dl className={styles.properties}>
      {entries
        .filter(([, value]) => value || value === 0)
        .map(([name, value]) => (
          <div key={name}>
            <dt className="muted">{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
