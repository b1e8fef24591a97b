CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE repos (
    id INTEGER PRIMARY KEY,
    host TEXT NOT NULL,
    github_id INTEGER NOT NULL,
    -- As configured. Null once the name has passed to another repository.
    name TEXT COLLATE NOCASE,
    facts TEXT NOT NULL,
    cursor TEXT NOT NULL,
    UNIQUE (host, github_id)
);

-- The issue list, pull requests included.
CREATE TABLE issues (
    repo INTEGER NOT NULL,
    number INTEGER NOT NULL,
    is_pull INTEGER NOT NULL,
    open INTEGER NOT NULL,
    -- The issue that one of fullsend's pull requests belongs to.
    parent INTEGER,
    indexed INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    title TEXT NOT NULL,
    author TEXT,
    url TEXT NOT NULL,
    facts TEXT NOT NULL,
    UNIQUE (repo, number)
);
CREATE INDEX issues_to_index ON issues (repo, number) WHERE NOT indexed AND NOT is_pull;
CREATE INDEX open_issues ON issues (repo, number) WHERE open AND parent IS NULL;
CREATE INDEX own_open_pulls ON issues (repo, parent) WHERE open AND parent IS NOT NULL;

-- Which issues each open pull request says that it closes.
CREATE TABLE closings (
    repo INTEGER NOT NULL,
    pull INTEGER NOT NULL,
    issue INTEGER NOT NULL,
    PRIMARY KEY (repo, pull, issue)
) WITHOUT ROWID;
CREATE INDEX closings_by_issue ON closings (repo, issue);

CREATE TABLE items (
    repo INTEGER NOT NULL,
    number INTEGER NOT NULL,
    pull INTEGER,
    -- Counts the changes that the planner has not been shown.
    dirty INTEGER NOT NULL DEFAULT 0,
    -- It has runs, writes or a wait under way, so a new daemon takes it up.
    busy INTEGER NOT NULL DEFAULT 0,
    handled INTEGER NOT NULL DEFAULT 0,
    -- It is on its way to a new pull request.
    opening INTEGER NOT NULL DEFAULT 0,
    state TEXT,
    since INTEGER,
    usd REAL NOT NULL DEFAULT 0,
    status TEXT,
    record TEXT NOT NULL,
    view TEXT,
    UNIQUE (repo, number)
);
CREATE INDEX items_by_pull ON items (repo, pull) WHERE pull IS NOT NULL;
CREATE INDEX items_by_state ON items (repo, state);
CREATE INDEX handled_items ON items (repo, number) WHERE handled;
CREATE INDEX opening_items ON items (repo, number) WHERE opening;

CREATE TABLE threads (
    repo INTEGER NOT NULL,
    number INTEGER NOT NULL,
    comments TEXT NOT NULL,
    UNIQUE (repo, number)
);

CREATE TABLE journal (
    repo INTEGER NOT NULL,
    number INTEGER NOT NULL,
    key TEXT NOT NULL,
    receipt TEXT NOT NULL,
    PRIMARY KEY (repo, number, key)
) WITHOUT ROWID;

CREATE TABLE audit (repo INTEGER NOT NULL, number INTEGER NOT NULL, entry TEXT NOT NULL);
CREATE INDEX audit_by_item ON audit (repo, number);

CREATE TABLE runs (
    repo INTEGER NOT NULL,
    number INTEGER NOT NULL,
    key TEXT NOT NULL,
    role TEXT NOT NULL,
    agent TEXT NOT NULL,
    state TEXT NOT NULL,
    day TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    ended_at INTEGER,
    outages INTEGER NOT NULL DEFAULT 0,
    -- The budget that stopped it, until a go-ahead extends that.
    stopped_by TEXT,
    -- Until the planner has taken it.
    outcome TEXT,
    UNIQUE (repo, number, key)
);
CREATE INDEX runs_by_day ON runs (day);

-- One row for each model call.
CREATE TABLE spend (
    id INTEGER PRIMARY KEY,
    repo INTEGER NOT NULL,
    number INTEGER NOT NULL,
    run TEXT NOT NULL,
    role TEXT NOT NULL,
    day TEXT NOT NULL,
    usd REAL NOT NULL,
    tokens INTEGER NOT NULL
);
CREATE INDEX spend_by_run ON spend (repo, number, run, usd, tokens);
CREATE INDEX spend_by_day ON spend (day, usd);

CREATE TABLE extensions (budget TEXT PRIMARY KEY, count INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE outsider_triages (
    repo INTEGER NOT NULL,
    day TEXT NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (repo, day)
) WITHOUT ROWID;

CREATE TABLE refused_hosts (
    repo INTEGER NOT NULL,
    number INTEGER NOT NULL,
    host TEXT NOT NULL,
    PRIMARY KEY (repo, number, host)
) WITHOUT ROWID;

CREATE TABLE allowed_hosts (
    repo INTEGER NOT NULL,
    host TEXT NOT NULL,
    PRIMARY KEY (repo, host)
) WITHOUT ROWID;

-- How long each stay in a state lasted.
CREATE TABLE visits (state TEXT NOT NULL, seconds REAL NOT NULL);
