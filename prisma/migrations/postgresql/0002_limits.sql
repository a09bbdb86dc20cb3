CREATE TABLE verimux_holder (
  id TEXT COLLATE "C" NOT NULL PRIMARY KEY,
  commits BIGINT NOT NULL DEFAULT 0,
  seen_at BIGINT NOT NULL DEFAULT 0,
  released INTEGER NOT NULL DEFAULT 0,
  in_flight TEXT COLLATE "C" NOT NULL
) WITH (fillfactor = 50);

CREATE TABLE verimux_allowance (
  row_key TEXT COLLATE "C" NOT NULL,
  holder TEXT COLLATE "C" NOT NULL,
  day TEXT COLLATE "C" NOT NULL,
  held BIGINT NOT NULL,
  wanted BIGINT NOT NULL,
  PRIMARY KEY (row_key, holder, day)
) WITH (fillfactor = 50);

CREATE TABLE verimux_counter_notice (
  id TEXT COLLATE "C" NOT NULL PRIMARY KEY,
  row_key TEXT COLLATE "C" NOT NULL,
  at BIGINT NOT NULL,
  amount BIGINT NOT NULL,
  asked_at BIGINT
);

CREATE TABLE verimux_guard (
  id TEXT COLLATE "C" NOT NULL PRIMARY KEY,
  used BIGINT NOT NULL DEFAULT 0,
  expires_at BIGINT NOT NULL DEFAULT 0
);

CREATE INDEX verimux_guard_expires_at ON verimux_guard (expires_at);
