-- Oldest compatible version: 1

ALTER TABLE verimux_migration ADD COLUMN oldest_compatible INTEGER;

ALTER TABLE verimux_alert ADD COLUMN product VARCHAR(64);

ALTER TABLE verimux_alert ADD COLUMN channels TEXT;

CREATE INDEX verimux_alert_type ON verimux_alert (type, recorded_at);

ALTER TABLE verimux_delivery ADD COLUMN priority INTEGER NOT NULL DEFAULT 2;

CREATE INDEX verimux_delivery_next ON verimux_delivery (channel, state, priority, due_at);

UPDATE verimux_delivery SET priority = 0
WHERE state = 'pending' AND alert_id IN (SELECT id FROM verimux_alert WHERE type LIKE 'provider%');

ALTER TABLE verimux_channel ADD COLUMN seen_at BIGINT;

ALTER TABLE verimux_source ADD COLUMN allowance_percent INTEGER NOT NULL DEFAULT 5;
ALTER TABLE verimux_source ADD COLUMN channels VARCHAR(255);
ALTER TABLE verimux_source ADD COLUMN extra_thresholds VARCHAR(255);
ALTER TABLE verimux_source ADD COLUMN monthly_budget VARCHAR(32);
ALTER TABLE verimux_source ADD COLUMN second_opinion VARCHAR(32);
ALTER TABLE verimux_source ADD COLUMN shadow VARCHAR(255);
ALTER TABLE verimux_source ADD COLUMN subject_limit VARCHAR(255);
ALTER TABLE verimux_source ADD COLUMN person_limit VARCHAR(255);

ALTER TABLE verimux_provider ADD COLUMN allowance_percent INTEGER NOT NULL DEFAULT 5;
ALTER TABLE verimux_provider ADD COLUMN channels VARCHAR(255);
ALTER TABLE verimux_provider ADD COLUMN extra_thresholds VARCHAR(255);
ALTER TABLE verimux_provider ADD COLUMN monthly_budget VARCHAR(32);
ALTER TABLE verimux_provider ADD COLUMN shared_per_second INTEGER;

ALTER TABLE verimux_snapshot ADD COLUMN later_fields TEXT;

-- An offer's name is its provider's and its product's.
ALTER TABLE verimux_snapshot MODIFY name VARCHAR(128) NOT NULL;
ALTER TABLE verimux_history MODIFY name VARCHAR(128) NOT NULL;

CREATE TABLE IF NOT EXISTS verimux_offer (
  provider VARCHAR(64) NOT NULL,
  product VARCHAR(32) NOT NULL,
  open BOOLEAN NOT NULL DEFAULT TRUE,
  daily_limit BIGINT,
  monthly_limit BIGINT,
  total_limit BIGINT,
  warn_threshold INTEGER DEFAULT 80,
  unit_price VARCHAR(32),
  timeout_ms INTEGER,
  max_per_second INTEGER,
  max_concurrent INTEGER,
  shared_per_second INTEGER,
  allowance_percent INTEGER NOT NULL DEFAULT 5,
  channels VARCHAR(255),
  extra_thresholds VARCHAR(255),
  created_at DATETIME(3) NOT NULL DEFAULT (UTC_TIMESTAMP(3)),
  updated_at DATETIME(3) NOT NULL DEFAULT (UTC_TIMESTAMP(3)),
  PRIMARY KEY (provider, product)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS verimux_health (
  id VARCHAR(64) NOT NULL PRIMARY KEY,
  version VARCHAR(64) NOT NULL,
  written_at BIGINT NOT NULL,
  body MEDIUMTEXT NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS verimux_notice (
  name VARCHAR(64) NOT NULL PRIMARY KEY,
  token BIGINT NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS verimux_key (
  id VARCHAR(32) NOT NULL PRIMARY KEY,
  source VARCHAR(64) NOT NULL,
  label VARCHAR(100),
  hash VARCHAR(64) NOT NULL,
  created_at BIGINT NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

ALTER TABLE verimux_counter MODIFY id VARCHAR(191) NOT NULL;

CREATE TABLE IF NOT EXISTS verimux_holder (
  id VARCHAR(64) NOT NULL PRIMARY KEY,
  commits BIGINT NOT NULL DEFAULT 0,
  seen_at BIGINT NOT NULL DEFAULT 0,
  released INTEGER NOT NULL DEFAULT 0,
  in_flight MEDIUMTEXT NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS verimux_allowance (
  row_key VARCHAR(191) NOT NULL,
  holder VARCHAR(64) NOT NULL,
  day VARCHAR(64) NOT NULL,
  held BIGINT NOT NULL,
  wanted BIGINT NOT NULL,
  PRIMARY KEY (row_key, holder, day)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS verimux_counter_notice (
  id VARCHAR(191) NOT NULL PRIMARY KEY,
  row_key VARCHAR(191) NOT NULL,
  at BIGINT NOT NULL,
  amount BIGINT NOT NULL,
  asked_at BIGINT
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS verimux_guard (
  id VARCHAR(191) NOT NULL PRIMARY KEY,
  used BIGINT NOT NULL DEFAULT 0,
  expires_at BIGINT NOT NULL DEFAULT 0
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE INDEX verimux_guard_expires_at ON verimux_guard (expires_at);

ALTER TABLE verimux_ledger
  ADD COLUMN product VARCHAR(64),
  ADD COLUMN purpose VARCHAR(16),
  ADD COLUMN call_order BIGINT,
  ADD COLUMN call_result VARCHAR(32),
  ADD COLUMN call_ms INTEGER,
  ADD COLUMN outcome VARCHAR(32),
  ADD COLUMN subject VARCHAR(64);
ALTER TABLE verimux_ledger
  ADD INDEX verimux_ledger_order (call_order, source),
  ADD INDEX verimux_ledger_subject (subject, call_order);

CREATE TABLE IF NOT EXISTS verimux_call (
  id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  at BIGINT NOT NULL,
  request_id VARCHAR(64) NOT NULL,
  source VARCHAR(64) NOT NULL,
  provider VARCHAR(64),
  product VARCHAR(64) NOT NULL,
  cached BOOLEAN NOT NULL,
  call_order BIGINT NOT NULL,
  call_result VARCHAR(32) NOT NULL,
  call_ms INTEGER NOT NULL,
  outcome VARCHAR(32),
  subject VARCHAR(64),
  INDEX verimux_call_order (call_order, source),
  INDEX verimux_call_subject (subject, call_order)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS verimux_sums (
  id VARCHAR(96) NOT NULL PRIMARY KEY,
  body LONGTEXT NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS verimux_receipt (
  id VARCHAR(64) NOT NULL PRIMARY KEY,
  at BIGINT NOT NULL,
  batch BIGINT NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS verimux_rate_share (
  id VARCHAR(191) NOT NULL PRIMARY KEY,
  version BIGINT NOT NULL DEFAULT 0,
  demand INTEGER NOT NULL DEFAULT 0,
  share INTEGER NOT NULL DEFAULT 0,
  expires_at BIGINT NOT NULL DEFAULT 0,
  fallback INTEGER NOT NULL DEFAULT 0,
  fallback_ends_at BIGINT NOT NULL DEFAULT 0
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;
