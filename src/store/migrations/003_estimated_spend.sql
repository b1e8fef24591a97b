-- The call's model had no known price, so `usd` is at the dearest listed one.
ALTER TABLE spend ADD COLUMN estimated INTEGER NOT NULL DEFAULT 0;
CREATE INDEX estimated_spend ON spend (repo, number, day) WHERE estimated;
