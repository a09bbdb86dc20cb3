CREATE TABLE verimux_key (
  id TEXT COLLATE "C" NOT NULL PRIMARY KEY,
  source TEXT COLLATE "C" NOT NULL,
  label TEXT,
  hash TEXT NOT NULL,
  created_at BIGINT NOT NULL
);
