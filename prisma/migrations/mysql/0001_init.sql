-- MySQL cannot roll DDL back, so every statement here can be run twice.

CREATE TABLE IF NOT EXISTS verimux_source (
  name VARCHAR(64) NOT NULL PRIMARY KEY,
  open BOOLEAN NOT NULL DEFAULT TRUE,
  daily_limit BIGINT,
  monthly_limit BIGINT,
  warn_threshold INTEGER DEFAULT 80,
  contact_name VARCHAR(100),
  contact_mobile VARCHAR(32),
  contact_email VARCHAR(254),
  time_zone VARCHAR(64) NOT NULL DEFAULT 'Asia/Shanghai',
  weights MEDIUMTEXT NOT NULL,
  backup MEDIUMTEXT,
  strategy VARCHAR(32) NOT NULL DEFAULT 'random',
  hedge_after_ms INTEGER,
  cache_seconds INTEGER,
  auto_balance VARCHAR(32),
  created_at DATETIME(3) NOT NULL DEFAULT (UTC_TIMESTAMP(3)),
  updated_at DATETIME(3) NOT NULL DEFAULT (UTC_TIMESTAMP(3))
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS verimux_provider (
  name VARCHAR(64) NOT NULL PRIMARY KEY,
  open BOOLEAN NOT NULL DEFAULT TRUE,
  daily_limit BIGINT,
  monthly_limit BIGINT,
  warn_threshold INTEGER DEFAULT 80,
  contact_name VARCHAR(100),
  contact_mobile VARCHAR(32),
  contact_email VARCHAR(254),
  time_zone VARCHAR(64) NOT NULL DEFAULT 'Asia/Shanghai',
  total_limit BIGINT,
  timeout_ms INTEGER NOT NULL DEFAULT 3000,
  max_per_second INTEGER,
  max_concurrent INTEGER,
  unit_price VARCHAR(32),
  created_at DATETIME(3) NOT NULL DEFAULT (UTC_TIMESTAMP(3)),
  updated_at DATETIME(3) NOT NULL DEFAULT (UTC_TIMESTAMP(3))
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS verimux_snapshot (
  scope VARCHAR(16) NOT NULL,
  name VARCHAR(64) NOT NULL,
  fields MEDIUMTEXT,
  PRIMARY KEY (scope, name)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS verimux_balance (
  source VARCHAR(64) NOT NULL PRIMARY KEY,
  basis MEDIUMTEXT NOT NULL,
  weights MEDIUMTEXT NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS verimux_history (
  id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  at BIGINT NOT NULL,
  scope VARCHAR(16) NOT NULL,
  name VARCHAR(64) NOT NULL,
  action VARCHAR(16) NOT NULL,
  changed_by VARCHAR(100) NOT NULL,
  before_json MEDIUMTEXT,
  after_json MEDIUMTEXT,
  INDEX verimux_history_row (scope, name, id)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS verimux_counter (
  id VARCHAR(128) NOT NULL PRIMARY KEY,
  used BIGINT NOT NULL DEFAULT 0,
  adjusted BIGINT NOT NULL DEFAULT 0
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS verimux_ledger (
  id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  at BIGINT NOT NULL,
  request_id VARCHAR(64) NOT NULL,
  source VARCHAR(64) NOT NULL,
  provider VARCHAR(64) NOT NULL,
  result VARCHAR(16) NOT NULL,
  billed VARCHAR(8) NOT NULL,
  duration_ms INTEGER NOT NULL,
  price VARCHAR(32),
  reference VARCHAR(64)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS verimux_summary (
  id VARCHAR(191) NOT NULL PRIMARY KEY,
  day VARCHAR(10) NOT NULL,
  source VARCHAR(64) NOT NULL,
  provider VARCHAR(64) NOT NULL,
  price VARCHAR(32) NOT NULL,
  calls BIGINT NOT NULL DEFAULT 0,
  billed BIGINT NOT NULL DEFAULT 0,
  maybe_billed BIGINT NOT NULL DEFAULT 0,
  failures BIGINT NOT NULL DEFAULT 0,
  latency VARCHAR(4000) NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS verimux_alert (
  id VARCHAR(64) NOT NULL PRIMARY KEY,
  subject VARCHAR(255) NOT NULL UNIQUE,
  recorded_at BIGINT NOT NULL,
  keep_until BIGINT NOT NULL,
  type VARCHAR(32) NOT NULL,
  scope VARCHAR(16) NOT NULL,
  name VARCHAR(64) NOT NULL,
  body MEDIUMTEXT NOT NULL,
  INDEX verimux_alert_time (recorded_at),
  INDEX verimux_alert_row (scope, name, recorded_at)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS verimux_delivery (
  alert_id VARCHAR(64) NOT NULL,
  channel VARCHAR(64) NOT NULL,
  state VARCHAR(16) NOT NULL,
  attempts INTEGER NOT NULL DEFAULT 0,
  due_at BIGINT NOT NULL,
  give_up_at BIGINT NOT NULL,
  last_error VARCHAR(255),
  PRIMARY KEY (alert_id, channel),
  INDEX verimux_delivery_due (channel, state, due_at)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS verimux_channel (
  name VARCHAR(64) NOT NULL PRIMARY KEY,
  created_at BIGINT NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS verimux_lease (
  name VARCHAR(191) NOT NULL PRIMARY KEY,
  holder VARCHAR(128) NOT NULL DEFAULT '',
  expires_at BIGINT NOT NULL DEFAULT 0,
  token BIGINT NOT NULL DEFAULT 0
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS verimux_node (
  id VARCHAR(64) NOT NULL PRIMARY KEY,
  host VARCHAR(300) NOT NULL,
  pid INTEGER NOT NULL,
  started_at BIGINT NOT NULL,
  seen_at BIGINT NOT NULL,
  expires_at BIGINT NOT NULL,
  defines MEDIUMTEXT NOT NULL
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS verimux_job (
  name VARCHAR(191) NOT NULL PRIMARY KEY,
  schedule VARCHAR(300) NOT NULL,
  owner VARCHAR(64),
  heir VARCHAR(64),
  token BIGINT NOT NULL DEFAULT 0,
  running BOOLEAN NOT NULL DEFAULT false,
  last_run_at BIGINT,
  next_run_at BIGINT,
  last_error TEXT
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS verimux_cache (
  id VARCHAR(64) NOT NULL PRIMARY KEY,
  stored_at BIGINT NOT NULL,
  expires_at BIGINT NOT NULL,
  sealed MEDIUMTEXT,
  holder VARCHAR(64) NOT NULL,
  INDEX verimux_cache_expiry (expires_at)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;

CREATE TABLE IF NOT EXISTS verimux_migration (
  version INTEGER NOT NULL PRIMARY KEY
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin;
