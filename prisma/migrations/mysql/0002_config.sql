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
