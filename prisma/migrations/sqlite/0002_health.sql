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
