-- Format 1 of register.sqlite. A released format is never edited: add format_2.sql instead.
-- The columns are the fields of the classes in records.py. Dates are ISO 8601, collections JSON.

CREATE TABLE register (id TEXT NOT NULL, revision INTEGER NOT NULL);
INSERT INTO register VALUES (lower(hex(randomblob(8))), 0);

CREATE TABLE classes (
    id TEXT PRIMARY KEY, display_names TEXT NOT NULL, is_experimental INTEGER NOT NULL
);

CREATE TABLE images (id INTEGER PRIMARY KEY, jpeg BLOB NOT NULL);

CREATE TABLE towers (
    id INTEGER PRIMARY KEY, kind TEXT NOT NULL, line TEXT NOT NULL, name TEXT NOT NULL,
    latitude REAL, longitude REAL, attributes TEXT NOT NULL
);

CREATE TABLE flights (
    id INTEGER PRIMARY KEY, run_id TEXT NOT NULL UNIQUE, directory BLOB NOT NULL,
    started TEXT NOT NULL, ended TEXT NOT NULL, date_source TEXT NOT NULL,
    model TEXT NOT NULL, config_digest TEXT NOT NULL, photos_digest TEXT NOT NULL,
    lines TEXT NOT NULL, labels TEXT NOT NULL, tower_ids TEXT NOT NULL,
    photo_count INTEGER NOT NULL, finding_count INTEGER NOT NULL, reviewed_count INTEGER NOT NULL
);

CREATE TABLE photos (
    id INTEGER PRIMARY KEY, flight_id INTEGER NOT NULL REFERENCES flights, key TEXT NOT NULL,
    tower_id INTEGER NOT NULL REFERENCES towers, number INTEGER NOT NULL, name TEXT NOT NULL,
    taken_on TEXT NOT NULL, size_wh TEXT NOT NULL, pose TEXT NOT NULL,
    reference_id INTEGER REFERENCES images,
    UNIQUE (flight_id, key)
);

CREATE TABLE sightings (
    id INTEGER PRIMARY KEY, photo_id INTEGER NOT NULL REFERENCES photos, finding TEXT,
    label TEXT NOT NULL, model_label TEXT NOT NULL, box TEXT NOT NULL, score REAL,
    state TEXT NOT NULL, grade TEXT NOT NULL, suggested_grade TEXT NOT NULL,
    is_regraded INTEGER NOT NULL, phase TEXT NOT NULL, side TEXT NOT NULL, note TEXT NOT NULL,
    reviewer TEXT NOT NULL, close_up_id INTEGER REFERENCES images,
    defect_id TEXT REFERENCES defects DEFERRABLE INITIALLY DEFERRED,
    UNIQUE (photo_id, finding)
);
CREATE INDEX sightings_by_defect ON sightings (defect_id);

CREATE TABLE links (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    sighting_id INTEGER NOT NULL REFERENCES sightings,
    reference_id INTEGER NOT NULL REFERENCES sightings,
    state TEXT NOT NULL, confidence REAL
);
CREATE INDEX links_by_sighting ON links (sighting_id);

CREATE TABLE defects (
    id TEXT PRIMARY KEY, anchor_id INTEGER NOT NULL REFERENCES sightings, merged_into TEXT,
    version INTEGER NOT NULL,
    -- Set by people.
    work_order TEXT NOT NULL, note TEXT NOT NULL, chosen_due_date TEXT,
    chosen_grade TEXT, chosen_grade_flight_id INTEGER,
    chosen_state TEXT, chosen_state_flight_id INTEGER, repairs TEXT NOT NULL,
    -- Derived from the sightings, and stored so that lists need no joins over them.
    tower_id INTEGER NOT NULL, label TEXT NOT NULL, grade TEXT NOT NULL, status TEXT NOT NULL,
    state TEXT NOT NULL, first_seen TEXT NOT NULL, last_seen TEXT NOT NULL,
    general_since TEXT, serious_since TEXT, critical_since TEXT, repaired_on TEXT,
    rejected_before INTEGER NOT NULL, reopened INTEGER NOT NULL, model_changed INTEGER NOT NULL,
    phase TEXT NOT NULL, side TEXT NOT NULL, review_note TEXT NOT NULL, close_up_id INTEGER
) WITHOUT ROWID;
CREATE INDEX defects_by_tower ON defects (tower_id);
CREATE INDEX merged_defects ON defects (merged_into) WHERE merged_into IS NOT NULL;

CREATE TABLE checks (
    id INTEGER PRIMARY KEY, sighting_id INTEGER NOT NULL REFERENCES sightings,
    flight_id INTEGER NOT NULL REFERENCES flights, photos_digest TEXT NOT NULL,
    close_up_id INTEGER REFERENCES images
);
CREATE INDEX checks_by_sighting ON checks (sighting_id);

CREATE TABLE audit_entries (
    id INTEGER PRIMARY KEY, time TEXT NOT NULL, actor TEXT NOT NULL, source TEXT NOT NULL,
    defect_id TEXT NOT NULL, field TEXT NOT NULL, old_value TEXT NOT NULL, new_value TEXT NOT NULL
);
CREATE INDEX audit_entries_by_defect ON audit_entries (defect_id);

CREATE TABLE exported_rows (
    id INTEGER PRIMARY KEY, defect_id TEXT NOT NULL, revision TEXT NOT NULL,
    cells TEXT NOT NULL, imported_edits TEXT NOT NULL
);
CREATE INDEX exported_rows_by_defect ON exported_rows (defect_id);
