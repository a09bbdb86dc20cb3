ALTER TABLE verimux_ledger
  ADD COLUMN product VARCHAR(64),
  ADD COLUMN purpose VARCHAR(16),
  ADD COLUMN call_order BIGINT,
  ADD COLUMN call_result VARCHAR(32),
  ADD COLUMN call_ms INTEGER,
  ADD COLUMN outcome VARCHAR(32),
  ADD COLUMN subject VARCHAR(64);
ALTER TABLE verimux_ledger
  ADD INDEX verimux_ledger_order (call_order),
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
  INDEX verimux_call_order (call_order),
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
