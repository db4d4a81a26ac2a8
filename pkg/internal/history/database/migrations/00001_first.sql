-- Each migration runs on both SQLite and PostgreSQL. One that has been released is never edited.
-- Times are seconds since the Unix epoch, and days are text, as in 2026-03-31.

-- +goose Up

-- One row. Every transaction that writes begins by updating it, so they run one at a time.
CREATE TABLE state (
    began         BIGINT NOT NULL,
    pruned_before BIGINT NOT NULL,
    -- When the API server stored the newest batch that has been added.
    latest        BIGINT NOT NULL,
    -- When it stored the oldest that is still to come, or 0.
    behind_since  BIGINT NOT NULL
);
INSERT INTO state VALUES (0, 0, 0, 0);

-- The columns before parts are for selecting and sorting. Parts is JSON: the record of each of the job's Workloads.
CREATE TABLE jobs (
    uid           TEXT   NOT NULL,
    namespace     TEXT   NOT NULL,
    kind          TEXT   NOT NULL,
    name          TEXT   NOT NULL,
    array_name    TEXT   NOT NULL,
    user_name     TEXT   NOT NULL,
    cluster_queue TEXT   NOT NULL,
    local_queue   TEXT   NOT NULL,
    outcome       TEXT   NOT NULL,
    submitted     BIGINT NOT NULL,
    ended         BIGINT NOT NULL,
    wait_seconds  BIGINT NOT NULL,
    run_seconds   BIGINT NOT NULL,
    parts         TEXT   NOT NULL,
    PRIMARY KEY (uid, namespace)
);
CREATE INDEX jobs_by_end ON jobs (ended, uid);
CREATE INDEX jobs_by_namespace ON jobs (namespace, ended, uid);
CREATE INDEX jobs_by_user ON jobs (user_name, ended, uid);
CREATE INDEX jobs_by_name ON jobs (name);
CREATE INDEX jobs_by_array ON jobs (array_name);

-- How far each total of the UsageRecords has been divided among users.
CREATE TABLE totals (
    day           TEXT NOT NULL,
    cluster_queue TEXT NOT NULL,
    namespace     TEXT NOT NULL,
    local_queue   TEXT NOT NULL,
    flavor        TEXT NOT NULL,
    resource      TEXT NOT NULL,
    seconds       DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (day, cluster_queue, namespace, local_queue, flavor, resource)
);

-- Seconds are times cores, bytes or whole units, and include the borrowed ones. An empty user is an unknown one.
CREATE TABLE hours (
    day              TEXT NOT NULL,
    cluster_queue    TEXT NOT NULL,
    namespace        TEXT NOT NULL,
    local_queue      TEXT NOT NULL,
    flavor           TEXT NOT NULL,
    resource         TEXT NOT NULL,
    user_name        TEXT NOT NULL,
    seconds          DOUBLE PRECISION NOT NULL,
    borrowed_seconds DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (day, cluster_queue, namespace, local_queue, flavor, resource, user_name)
);

-- The waits of the jobs that first started on a day.
CREATE TABLE waits (
    day             TEXT   NOT NULL,
    cluster_queue   TEXT   NOT NULL,
    namespace       TEXT   NOT NULL,
    local_queue     TEXT   NOT NULL,
    flavor          TEXT   NOT NULL,
    user_name       TEXT   NOT NULL,
    jobs            BIGINT NOT NULL,
    seconds         BIGINT NOT NULL,
    longest_seconds BIGINT NOT NULL,
    PRIMARY KEY (day, cluster_queue, namespace, local_queue, flavor, user_name)
);

CREATE TABLE gaps (
    reason TEXT   NOT NULL,
    began  BIGINT NOT NULL,
    ended  BIGINT NOT NULL,
    PRIMARY KEY (reason, began, ended)
);
