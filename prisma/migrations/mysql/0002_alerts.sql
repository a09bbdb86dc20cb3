ALTER TABLE verimux_alert ADD COLUMN product VARCHAR(64);

ALTER TABLE verimux_alert ADD COLUMN channels TEXT;

CREATE INDEX verimux_alert_type ON verimux_alert (type, recorded_at);

ALTER TABLE verimux_delivery ADD COLUMN priority INTEGER NOT NULL DEFAULT 2;

CREATE INDEX verimux_delivery_next ON verimux_delivery (channel, state, priority, due_at);

UPDATE verimux_delivery SET priority = 0
WHERE state = 'pending' AND alert_id IN (SELECT id FROM verimux_alert WHERE type LIKE 'provider%');

ALTER TABLE verimux_channel ADD COLUMN seen_at BIGINT;
