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
