ALTER TABLE verimux_alert ADD COLUMN product VARCHAR(64);
