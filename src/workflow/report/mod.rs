//! What fullsend says of an item, in the dashboard and on the forge. Nothing here changes the record.

pub mod question;
pub mod reasons;
pub mod status;
pub mod timeline;
pub mod wording;
