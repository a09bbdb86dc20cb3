ALTER TABLE verimux_ledger ADD COLUMN product TEXT;
ALTER TABLE verimux_ledger ADD COLUMN purpose TEXT;
ALTER TABLE verimux_ledger ADD COLUMN call_order BIGINT;
ALTER TABLE verimux_ledger ADD COLUMN call_result TEXT;
ALTER TABLE verimux_ledger ADD COLUMN call_ms INTEGER;
ALTER TABLE verimux_ledger ADD COLUMN outcome TEXT;
ALTER TABLE verimux_ledger ADD COLUMN subject TEXT;
CREATE INDEX verimux_ledger_order ON verimux_ledger (call_order) WHERE call_order IS NOT NULL;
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
CREATE INDEX verimux_call_order ON verimux_call (call_order);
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
