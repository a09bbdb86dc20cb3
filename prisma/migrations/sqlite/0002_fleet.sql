-- Oldest compatible version: 1

ALTER TABLE verimux_migration ADD COLUMN oldest_compatible INTEGER;

ALTER TABLE verimux_alert ADD COLUMN product TEXT;

ALTER TABLE verimux_alert ADD COLUMN channels TEXT;

CREATE INDEX verimux_alert_type ON verimux_alert (type, recorded_at);

ALTER TABLE verimux_delivery ADD COLUMN priority INTEGER NOT NULL DEFAULT 2;

CREATE INDEX verimux_delivery_next ON verimux_delivery (channel, state, priority, due_at);

UPDATE verimux_delivery SET priority = 0
WHERE state = 'pending' AND alert_id IN (SELECT id FROM verimux_alert WHERE type LIKE 'provider%');

ALTER TABLE verimux_channel ADD COLUMN seen_at BIGINT;

ALTER TABLE verimux_source ADD COLUMN allowance_percent INTEGER NOT NULL DEFAULT 5;
ALTER TABLE verimux_source ADD COLUMN channels TEXT;
ALTER TABLE verimux_source ADD COLUMN extra_thresholds TEXT;
ALTER TABLE verimux_source ADD COLUMN monthly_budget TEXT;
ALTER TABLE verimux_source ADD COLUMN second_opinion TEXT;
ALTER TABLE verimux_source ADD COLUMN shadow TEXT;
ALTER TABLE verimux_source ADD COLUMN subject_limit TEXT;
ALTER TABLE verimux_source ADD COLUMN person_limit TEXT;

ALTER TABLE verimux_provider ADD COLUMN allowance_percent INTEGER NOT NULL DEFAULT 5;
ALTER TABLE verimux_provider ADD COLUMN channels TEXT;
ALTER TABLE verimux_provider ADD COLUMN extra_thresholds TEXT;
ALTER TABLE verimux_provider ADD COLUMN monthly_budget TEXT;
ALTER TABLE verimux_provider ADD COLUMN shared_per_second INTEGER;

ALTER TABLE verimux_snapshot ADD COLUMN later_fields TEXT;

CREATE TABLE verimux_offer (
  provider TEXT NOT NULL,
  product TEXT NOT NULL,
  open BOOLEAN NOT NULL DEFAULT TRUE,
  daily_limit BIGINT,
  monthly_limit BIGINT,
  total_limit BIGINT,
  warn_threshold INTEGER DEFAULT 80,
  unit_price TEXT,
  timeout_ms INTEGER,
  max_per_second INTEGER,
  max_concurrent INTEGER,
  shared_per_second INTEGER,
  allowance_percent INTEGER NOT NULL DEFAULT 5,
  channels TEXT,
  extra_thresholds TEXT,
  created_at DATETIME NOT NULL DEFAULT CURRENT_TIMESTAMP,
  updated_at DATETIME NOT NULL DEFAULT CURRENT_TIMESTAMP,
  PRIMARY KEY (provider, product)
);

CREATE TRIGGER verimux_offer_insert AFTER INSERT ON verimux_offer
BEGIN UPDATE verimux_lease SET token = token + 1 WHERE name = 'config'; END;

CREATE TRIGGER verimux_offer_update AFTER UPDATE ON verimux_offer
BEGIN UPDATE verimux_lease SET token = token + 1 WHERE name = 'config'; END;

CREATE TRIGGER verimux_offer_delete AFTER DELETE ON verimux_offer
BEGIN UPDATE verimux_lease SET token = token + 1 WHERE name = 'config'; END;

CREATE TABLE verimux_health (
  id TEXT NOT NULL PRIMARY KEY,
  version TEXT NOT NULL,
  written_at BIGINT NOT NULL,
  body TEXT NOT NULL
);

CREATE TABLE verimux_notice (
  name TEXT NOT NULL PRIMARY KEY,
  token BIGINT NOT NULL
);

CREATE TABLE verimux_key (
  id TEXT NOT NULL PRIMARY KEY,
  source TEXT NOT NULL,
  label TEXT,
  hash TEXT NOT NULL,
  created_at BIGINT NOT NULL
) WITHOUT ROWID;

CREATE TRIGGER verimux_key_insert AFTER INSERT ON verimux_key
BEGIN UPDATE verimux_lease SET token = token + 1 WHERE name = 'config'; END;

CREATE TRIGGER verimux_key_update AFTER UPDATE ON verimux_key
BEGIN UPDATE verimux_lease SET token = token + 1 WHERE name = 'config'; END;

CREATE TRIGGER verimux_key_delete AFTER DELETE ON verimux_key
BEGIN UPDATE verimux_lease SET token = token + 1 WHERE name = 'config'; END;

CREATE TABLE verimux_holder (
  id TEXT NOT NULL PRIMARY KEY,
  commits BIGINT NOT NULL DEFAULT 0,
  seen_at BIGINT NOT NULL DEFAULT 0,
  released INTEGER NOT NULL DEFAULT 0,
  in_flight TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE verimux_allowance (
  row_key TEXT NOT NULL,
  holder TEXT NOT NULL,
  day TEXT NOT NULL,
  held BIGINT NOT NULL,
  wanted BIGINT NOT NULL,
  PRIMARY KEY (row_key, holder, day)
) WITHOUT ROWID;

CREATE TABLE verimux_counter_notice (
  id TEXT NOT NULL PRIMARY KEY,
  row_key TEXT NOT NULL,
  at BIGINT NOT NULL,
  amount BIGINT NOT NULL,
  asked_at BIGINT
) WITHOUT ROWID;

CREATE TABLE verimux_guard (
  id TEXT NOT NULL PRIMARY KEY,
  used BIGINT NOT NULL DEFAULT 0,
  expires_at BIGINT NOT NULL DEFAULT 0
) WITHOUT ROWID;

CREATE INDEX verimux_guard_expires_at ON verimux_guard (expires_at);

ALTER TABLE verimux_ledger ADD COLUMN product TEXT;
ALTER TABLE verimux_ledger ADD COLUMN purpose TEXT;
ALTER TABLE verimux_ledger ADD COLUMN call_order BIGINT;
ALTER TABLE verimux_ledger ADD COLUMN call_result TEXT;
ALTER TABLE verimux_ledger ADD COLUMN call_ms INTEGER;
ALTER TABLE verimux_ledger ADD COLUMN outcome TEXT;
ALTER TABLE verimux_ledger ADD COLUMN subject TEXT;
CREATE INDEX verimux_ledger_order ON verimux_ledger (call_order, source) WHERE call_order IS NOT NULL;
CREATE INDEX verimux_ledger_subject ON verimux_ledger (subject, call_order) WHERE subject IS NOT NULL;

CREATE TABLE verimux_call (
  id INTEGER NOT NULL PRIMARY KEY,
  at BIGINT NOT NULL,
  request_id TEXT NOT NULL,
  source TEXT NOT NULL,
  provider TEXT,
  product TEXT NOT NULL,
  cached BOOLEAN NOT NULL,
  call_order BIGINT NOT NULL,
  call_result TEXT NOT NULL,
  call_ms INTEGER NOT NULL,
  outcome TEXT,
  subject TEXT
);
CREATE INDEX verimux_call_order ON verimux_call (call_order, source);
CREATE INDEX verimux_call_subject ON verimux_call (subject, call_order) WHERE subject IS NOT NULL;

CREATE TABLE verimux_sums (
  id TEXT NOT NULL PRIMARY KEY,
  body TEXT NOT NULL
);

CREATE TABLE verimux_receipt (
  id TEXT NOT NULL PRIMARY KEY,
  at BIGINT NOT NULL,
  batch BIGINT NOT NULL
) WITHOUT ROWID;

CREATE TABLE verimux_rate_share (
  id TEXT NOT NULL PRIMARY KEY,
  version BIGINT NOT NULL DEFAULT 0,
  demand INTEGER NOT NULL DEFAULT 0,
  share INTEGER NOT NULL DEFAULT 0,
  expires_at BIGINT NOT NULL DEFAULT 0,
  fallback INTEGER NOT NULL DEFAULT 0,
  fallback_ends_at BIGINT NOT NULL DEFAULT 0
) WITHOUT ROWID;
