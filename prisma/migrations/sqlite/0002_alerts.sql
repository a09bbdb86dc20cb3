ALTER TABLE verimux_alert ADD COLUMN product TEXT;
