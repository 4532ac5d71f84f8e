-- The schema of format 4. Paths are BLOBs, because a file name need not be valid Unicode.

-- One row. `revision` increases whenever images, files, towers or the configuration change.
CREATE TABLE run_config (revision INTEGER NOT NULL, json TEXT NOT NULL);

-- The media file that was last seen at each path, in input order.
CREATE TABLE files (
    absolute_path BLOB NOT NULL UNIQUE,
    display_path BLOB NOT NULL,      -- As the user passed it.
    stat_signature TEXT NOT NULL,    -- Size and timestamps.
    digest TEXT,                     -- That of its images, or the SHA-256 of an unreadable file.
    error TEXT                       -- Why it is not inspected.
);
CREATE INDEX files_by_digest ON files (digest);

-- Each tower as it was last listed. Rows are never deleted.
CREATE TABLE towers (
    id INTEGER PRIMARY KEY,
    line TEXT NOT NULL,
    name TEXT NOT NULL,
    latitude REAL,
    longitude REAL
);

-- Each distinct tower list that was loaded. Rows are never deleted.
CREATE TABLE tower_lists (
    id INTEGER PRIMARY KEY,
    max_distance_m REAL NOT NULL,
    is_default INTEGER NOT NULL DEFAULT 0
);

-- A tower as one list gives it, since earlier flights keep their version of the list.
CREATE TABLE tower_list_entries (
    tower_list_id INTEGER NOT NULL REFERENCES tower_lists,
    entry_index INTEGER NOT NULL,
    tower_id INTEGER NOT NULL REFERENCES towers,
    line TEXT NOT NULL,
    name TEXT NOT NULL,
    latitude REAL,
    longitude REAL,
    PRIMARY KEY (tower_list_id, entry_index)
) WITHOUT ROWID;

CREATE TABLE cameras (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    zones TEXT NOT NULL DEFAULT '{}' -- JSON, as configured in cameras.toml.
);

CREATE TABLE events (
    id TEXT PRIMARY KEY,
    camera_id INTEGER NOT NULL REFERENCES cameras,
    start_timestamp REAL NOT NULL,
    is_over INTEGER NOT NULL,
    json TEXT NOT NULL
);

-- A photo, a keyframe of a video, or the image of an event. Rows are never deleted.
CREATE TABLE images (
    number INTEGER PRIMARY KEY,      -- The 12 of finding P12-3.
    -- The owner is this event or, where it is NULL, the media file with this digest.
    event_id TEXT REFERENCES events DEFERRABLE INITIALLY DEFERRED,
    digest TEXT NOT NULL,            -- Permanent: the first image_digest, or else the file's SHA-256.
    video_ms INTEGER NOT NULL,       -- -1 for a still image.
    display_path BLOB NOT NULL,
    absolute_path BLOB NOT NULL,
    run_relative_path BLOB NOT NULL, -- Locates the file after it has moved together with the run.
    relative_directory BLOB NOT NULL,-- From the input directory down to the file's parent.
    config_digest TEXT NOT NULL,     -- Identifies the model and the inference options.
    width INTEGER NOT NULL,
    height INTEGER NOT NULL,
    capture_time TEXT,
    latitude REAL,
    longitude REAL,
    altitude_m REAL,
    flight_height_m REAL,
    yaw_degrees REAL,
    pitch_degrees REAL,
    quality_issues TEXT NOT NULL,    -- Comma-separated.
    detections TEXT NOT NULL,        -- JSON, as in detections.jsonl.
    searched_classes TEXT NOT NULL,  -- JSON: the classes that inference covered.
    reviewed_classes TEXT,           -- JSON: searched_classes at the time of the last review.
    is_from_previous_sd_card INTEGER NOT NULL DEFAULT 0,
    is_checked INTEGER NOT NULL DEFAULT 0,
    image_digest TEXT,               -- SHA-256 without metadata. NULL if only the file was hashed.
    orientation INTEGER NOT NULL DEFAULT 1,       -- The EXIF orientation of the stored boxes.
    tower_list_id INTEGER REFERENCES tower_lists  -- NULL for the default list.
);
CREATE UNIQUE INDEX photos_by_digest ON images (digest, video_ms) WHERE event_id IS NULL;
CREATE INDEX images_by_event ON images (event_id) WHERE event_id IS NOT NULL;

-- A defect that a reviewer merged from several findings, and that is reported under its lead.
-- Rows are never deleted, so undoing a separation restores the ID.
CREATE TABLE defects (
    id INTEGER PRIMARY KEY,
    lead_number TEXT NOT NULL UNIQUE REFERENCES findings (number) DEFERRABLE INITIALLY DEFERRED
);

-- Rows are never deleted, so no number is assigned twice.
CREATE TABLE findings (
    image_number INTEGER NOT NULL REFERENCES images,
    mark INTEGER NOT NULL,
    number TEXT NOT NULL UNIQUE AS ('P' || image_number || '-' || mark) STORED,
    defect_id INTEGER REFERENCES defects,
    is_withdrawn INTEGER NOT NULL,
    is_reviewed INTEGER NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (image_number, mark)
) WITHOUT ROWID;
CREATE INDEX findings_by_defect ON findings (defect_id) WHERE defect_id IS NOT NULL;

-- Each review action, with the findings that it changed in their old and new states.
CREATE TABLE undo_steps (id INTEGER PRIMARY KEY, reviewer TEXT NOT NULL, json TEXT NOT NULL);

-- The report files that linepatrol wrote. A file with another digest was edited by the user.
CREATE TABLE reports (filename TEXT NOT NULL, digest TEXT NOT NULL, format TEXT NOT NULL);

-- The queue of messages for events.jsonl and the webhook.
CREATE TABLE messages (id INTEGER PRIMARY KEY, destination TEXT NOT NULL, json TEXT NOT NULL);

-- How far `watch` has read each still image and video.
CREATE TABLE file_cursors (
    directory BLOB,
    filename BLOB,
    cursor TEXT NOT NULL,
    PRIMARY KEY (directory, filename)
) WITHOUT ROWID;

-- A photo whose file is gone stays in the run only if it was reviewed or on a previous SD card.
CREATE VIEW current_images AS
SELECT * FROM images
WHERE event_id IS NOT NULL OR is_from_previous_sd_card OR is_checked
    OR EXISTS (SELECT 1 FROM files WHERE files.digest = images.digest)
    OR EXISTS (SELECT 1 FROM findings WHERE image_number = images.number AND is_reviewed);
