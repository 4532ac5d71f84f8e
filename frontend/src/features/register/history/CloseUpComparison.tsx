import { useState } from "react";
import { Link } from "react-router";
import type { Schemas } from "@/api/client";
import { buildRunPath } from "@/api/run";
import { useMessages } from "@/i18n";
import { GradeBadge } from "@/ui/Badge";
import { Button } from "@/ui/Button";
import { Notice } from "@/ui/Notice";
import { StatusBadge } from "../badges";
import { CloseUp } from "../CloseUp";
import { messages } from "../messages";
import { useRegister } from "../queries";
import styles from "../register.module.css";

type Observation = Schemas["Observation"];

/** The date of a sighting, which links to its finding if the run is still there. */
export function SightingDate({ sighting }: { sighting: Schemas["Sighting"] }) {
  const text = useMessages(messages);
  const runId = useRegister().flights.find(({ id }) => id === sighting.flight_id)?.run_id;
  if (!runId) return <span>{sighting.taken_on}</span>;
  const path = sighting.finding
    ? buildRunPath(runId, "review", { finding: sighting.finding })
    : buildRunPath(runId, "photos", { photo: sighting.photo_number });
  return (
    <Link to={path} title={`${text.openInReview}: ${sighting.photo_name}`}>
      {`${sighting.taken_on} · ${sighting.finding ?? `P${sighting.photo_number}`}`}
    </Link>
  );
}

function ObservationCloseUp({ title, observation }: { title: string; observation: Observation }) {
  const [sighting] = observation.sightings;
  return (
    <CloseUp closeUpId={observation.close_up_id}>
      <strong>{title}</strong>
      {sighting ? <SightingDate sighting={sighting} /> : <span>{observation.observed_on}</span>}
      <span className="row">
        <StatusBadge status={observation.status} />
        {sighting && <GradeBadge grade={observation.grade} />}
      </span>
    </CloseUp>
  );
}

/** The latest flight beside an earlier one, by default the last that saw the defect. */
export function CloseUpComparison({ observations }: { observations: Observation[] }) {
  const text = useMessages(messages);
  const [flightId, setFlightId] = useState<number>();
  const [latest, earlierOnes] = [observations.at(-1), observations.slice(0, -1)];
  const earlier =
    earlierOnes.find(({ flight_id }) => flight_id === flightId) ??
    earlierOnes.findLast(({ sightings }) => sightings.length > 0);
  return (
    <>
      <div className="columns">
        {earlier ? (
          <ObservationCloseUp title={text.earlier} observation={earlier} />
        ) : (
          <CloseUp closeUpId={null} placeholder={text.noEarlier} />
        )}
        {latest && <ObservationCloseUp title={text.latest} observation={latest} />}
      </div>
      {earlierOnes.length > 1 && (
        <fieldset className={`row wrap ${styles.timeline}`} aria-label={text.timeline}>
          {earlierOnes.map((observation) => (
            <Button
              key={observation.flight_id}
              aria-pressed={observation === earlier}
              onClick={() => setFlightId(observation.flight_id)}
            >
              {observation.observed_on}
              <StatusBadge status={observation.status} />
            </Button>
          ))}
        </fieldset>
      )}
      {latest?.model_changed && <Notice>{text.modelChangedHint}</Notice>}
    </>
  );
}
