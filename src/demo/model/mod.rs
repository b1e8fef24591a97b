//! A model server that plays a script.
