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
  provider TEXT COLLATE "C" NOT NULL,
  product TEXT COLLATE "C" NOT NULL,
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
  created_at TIMESTAMPTZ(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,
  updated_at TIMESTAMPTZ(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,
  PRIMARY KEY (provider, product)
);
