//! An HTTP error, in the shape that each API gives it.

use super::Api;
use axum::Json;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use serde_json::json;

#[derive(Debug, Clone)]
pub struct ApiError {
    pub status: u16,
    pub message: String,
    /// In seconds.
    pub retry_after: Option<u64>,
}

impl ApiError {
    pub fn new(status: u16, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), retry_after: None }
    }

    pub fn response(&self, api: Api) -> Response {
        let kind = match (api, self.status) {
            (Api::Messages, 401) => "authentication_error",
            (Api::Messages, 402) => "billing_error",
            (Api::Messages, 403) => "permission_error",
            (Api::Messages, 404) => "not_found_error",
            (Api::Messages, 413) => "request_too_large",
            (Api::Messages, 529) => "overloaded_error",
            (Api::Messages, 500..) => "api_error",
            (_, 429) => "rate_limit_error",
            (_, 500..) => "server_error",
            _ => "invalid_request_error",
        };
        let message = &self.message;
        let body = match api {
            Api::Messages => json!({
                "type": "error", "error": {"type": kind, "message": message}, "request_id": "req_0",
            }),
            _ => json!({"error": {"message": message, "type": kind, "param": null, "code": null}}),
        };
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let retry_after = self.retry_after.map(|seconds| [("retry-after", seconds.to_string())]);
        (status, retry_after, Json(body)).into_response()
    }
}
