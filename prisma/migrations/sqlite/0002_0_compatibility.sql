-- Oldest compatible version: 1

ALTER TABLE verimux_migration ADD COLUMN oldest_compatible INTEGER;
