CREATE TABLE verimux_key (
  id TEXT NOT NULL PRIMARY KEY,
  source TEXT NOT NULL,
  label TEXT,
  hash TEXT NOT NULL,
  created_at BIGINT NOT NULL
) WITHOUT ROWID;

CREATE TRIGGER verimux_key_insert AFTER INSERT ON verimux_key
BEGIN UPDATE verimux_lease SET token = token + 1 WHERE name = 'config'; END;

CREATE TRIGGER verimux_key_update AFTER UPDATE ON verimux_key
BEGIN UPDATE verimux_lease SET token = token + 1 WHERE name = 'config'; END;

CREATE TRIGGER verimux_key_delete AFTER DELETE ON verimux_key
BEGIN UPDATE verimux_lease SET token = token + 1 WHERE name = 'config'; END;
