CREATE TABLE verimux_source (
  name TEXT NOT NULL PRIMARY KEY,
  open BOOLEAN NOT NULL DEFAULT TRUE,
  daily_limit BIGINT,
  monthly_limit BIGINT,
  warn_threshold INTEGER DEFAULT 80,
  contact_name TEXT,
  contact_mobile TEXT,
  contact_email TEXT,
  time_zone TEXT NOT NULL DEFAULT 'Asia/Shanghai',
  weights TEXT NOT NULL,
  backup TEXT,
  strategy TEXT NOT NULL DEFAULT 'random',
  hedge_after_ms INTEGER,
  cache_seconds INTEGER,
  auto_balance TEXT,
  created_at DATETIME NOT NULL DEFAULT CURRENT_TIMESTAMP,
  updated_at DATETIME NOT NULL DEFAULT CURRENT_TIMESTAMP
);

CREATE TABLE verimux_provider (
  name TEXT NOT NULL PRIMARY KEY,
  open BOOLEAN NOT NULL DEFAULT TRUE,
  daily_limit BIGINT,
  monthly_limit BIGINT,
  warn_threshold INTEGER DEFAULT 80,
  contact_name TEXT,
  contact_mobile TEXT,
  contact_email TEXT,
  time_zone TEXT NOT NULL DEFAULT 'Asia/Shanghai',
  total_limit BIGINT,
  timeout_ms INTEGER NOT NULL DEFAULT 3000,
  max_per_second INTEGER,
  max_concurrent INTEGER,
  unit_price TEXT,
  created_at DATETIME NOT NULL DEFAULT CURRENT_TIMESTAMP,
  updated_at DATETIME NOT NULL DEFAULT CURRENT_TIMESTAMP
);

CREATE TABLE verimux_snapshot (
  scope TEXT NOT NULL,
  name TEXT NOT NULL,
  fields TEXT,
  PRIMARY KEY (scope, name)
) WITHOUT ROWID;

CREATE TABLE verimux_balance (
  source TEXT NOT NULL PRIMARY KEY,
  basis TEXT NOT NULL,
  weights TEXT NOT NULL
);

CREATE TABLE verimux_history (
  id INTEGER NOT NULL PRIMARY KEY,
  at BIGINT NOT NULL,
  scope TEXT NOT NULL,
  name TEXT NOT NULL,
  action TEXT NOT NULL,
  changed_by TEXT NOT NULL,
  before_json TEXT,
  after_json TEXT
);

CREATE INDEX verimux_history_row ON verimux_history (scope, name, id);

CREATE TABLE verimux_counter (
  id TEXT NOT NULL PRIMARY KEY,
  used BIGINT NOT NULL DEFAULT 0,
  adjusted BIGINT NOT NULL DEFAULT 0
) WITHOUT ROWID;

CREATE TABLE verimux_ledger (
  id INTEGER NOT NULL PRIMARY KEY,
  at BIGINT NOT NULL,
  request_id TEXT NOT NULL,
  source TEXT NOT NULL,
  provider TEXT NOT NULL,
  result TEXT NOT NULL,
  billed TEXT NOT NULL,
  duration_ms INTEGER NOT NULL,
  price TEXT,
  reference TEXT
);

CREATE TABLE verimux_summary (
  id TEXT NOT NULL PRIMARY KEY,
  day TEXT NOT NULL,
  source TEXT NOT NULL,
  provider TEXT NOT NULL,
  price TEXT NOT NULL,
  calls BIGINT NOT NULL DEFAULT 0,
  billed BIGINT NOT NULL DEFAULT 0,
  maybe_billed BIGINT NOT NULL DEFAULT 0,
  failures BIGINT NOT NULL DEFAULT 0,
  latency TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE verimux_alert (
  id TEXT NOT NULL PRIMARY KEY,
  subject TEXT NOT NULL UNIQUE,
  recorded_at BIGINT NOT NULL,
  keep_until BIGINT NOT NULL,
  type TEXT NOT NULL,
  scope TEXT NOT NULL,
  name TEXT NOT NULL,
  body TEXT NOT NULL
);

CREATE INDEX verimux_alert_time ON verimux_alert (recorded_at);

CREATE INDEX verimux_alert_row ON verimux_alert (scope, name, recorded_at);

CREATE TABLE verimux_delivery (
  alert_id TEXT NOT NULL,
  channel TEXT NOT NULL,
  state TEXT NOT NULL,
  attempts INTEGER NOT NULL DEFAULT 0,
  due_at BIGINT NOT NULL,
  give_up_at BIGINT NOT NULL,
  last_error TEXT,
  PRIMARY KEY (alert_id, channel)
);

CREATE INDEX verimux_delivery_due ON verimux_delivery (channel, state, due_at);

CREATE TABLE verimux_channel (
  name TEXT NOT NULL PRIMARY KEY,
  created_at BIGINT NOT NULL
);

CREATE TABLE verimux_lease (
  name TEXT NOT NULL PRIMARY KEY,
  holder TEXT NOT NULL DEFAULT '',
  expires_at BIGINT NOT NULL DEFAULT 0,
  token BIGINT NOT NULL DEFAULT 0
);

CREATE TABLE verimux_node (
  id TEXT NOT NULL PRIMARY KEY,
  host TEXT NOT NULL,
  pid INTEGER NOT NULL,
  started_at BIGINT NOT NULL,
  seen_at BIGINT NOT NULL,
  expires_at BIGINT NOT NULL,
  defines TEXT NOT NULL
);

CREATE TABLE verimux_job (
  name TEXT NOT NULL PRIMARY KEY,
  schedule TEXT NOT NULL,
  owner TEXT,
  heir TEXT,
  token BIGINT NOT NULL DEFAULT 0,
  running BOOLEAN NOT NULL DEFAULT false,
  last_run_at BIGINT,
  next_run_at BIGINT,
  last_error TEXT
);

CREATE TABLE verimux_cache (
  id TEXT NOT NULL PRIMARY KEY,
  stored_at BIGINT NOT NULL,
  expires_at BIGINT NOT NULL,
  sealed TEXT,
  holder TEXT NOT NULL
);

CREATE INDEX verimux_cache_expiry ON verimux_cache (expires_at);

CREATE TABLE verimux_migration (
  version INTEGER NOT NULL PRIMARY KEY
);

-- Processes notice edits by this number.
INSERT INTO verimux_lease (name) VALUES ('config');

CREATE TRIGGER verimux_source_insert AFTER INSERT ON verimux_source
BEGIN UPDATE verimux_lease SET token = token + 1 WHERE name = 'config'; END;

CREATE TRIGGER verimux_source_update AFTER UPDATE ON verimux_source
BEGIN UPDATE verimux_lease SET token = token + 1 WHERE name = 'config'; END;

CREATE TRIGGER verimux_source_delete AFTER DELETE ON verimux_source
BEGIN UPDATE verimux_lease SET token = token + 1 WHERE name = 'config'; END;

CREATE TRIGGER verimux_provider_insert AFTER INSERT ON verimux_provider
BEGIN UPDATE verimux_lease SET token = token + 1 WHERE name = 'config'; END;

CREATE TRIGGER verimux_provider_update AFTER UPDATE ON verimux_provider
BEGIN UPDATE verimux_lease SET token = token + 1 WHERE name = 'config'; END;

CREATE TRIGGER verimux_provider_delete AFTER DELETE ON verimux_provider
BEGIN UPDATE verimux_lease SET token = token + 1 WHERE name = 'config'; END;

CREATE TRIGGER verimux_balance_insert AFTER INSERT ON verimux_balance
BEGIN UPDATE verimux_lease SET token = token + 1 WHERE name = 'config'; END;

CREATE TRIGGER verimux_balance_update AFTER UPDATE ON verimux_balance
BEGIN UPDATE verimux_lease SET token = token + 1 WHERE name = 'config'; END;

CREATE TRIGGER verimux_balance_delete AFTER DELETE ON verimux_balance
BEGIN UPDATE verimux_lease SET token = token + 1 WHERE name = 'config'; END;
