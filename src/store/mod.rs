//! What the daemon remembers, in SQLite.
