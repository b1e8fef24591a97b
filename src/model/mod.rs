//! Model providers' APIs.
