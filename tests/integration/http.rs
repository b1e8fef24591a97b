//! Blocking HTTP for the tests' own requests. It works in an async test too.

use reqwest::{Client, RequestBuilder};
use serde_json::Value;
use std::sync::{LazyLock, mpsc};
use std::time::Duration;
use tokio::runtime::{Builder, Runtime};

pub static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap());

pub static CLIENT: LazyLock<Client> = LazyLock::new(|| {
    let client = Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
    client.user_agent("fullsend-tests").timeout(Duration::from_mins(2)).build().unwrap()
});

/// `route` is such as `GET /user`, and a null body is none.
pub fn request(root: &str, route: &str, body: &Value) -> RequestBuilder {
    let (method, path) = route.split_once(' ').unwrap();
    let request = CLIENT.request(method.parse().unwrap(), format!("{root}{path}"));
    if body.is_null() { request } else { request.json(body) }
}

/// Gives the status and the body, which is a string unless it is JSON.
pub fn send(request: RequestBuilder) -> reqwest::Result<(u16, Value)> {
    let (sender, receiver) = mpsc::channel();
    let answer = async {
        let response = request.send().await?;
        let (status, text) = (response.status().as_u16(), response.text().await?);
        Ok((status, serde_json::from_str(&text).unwrap_or(Value::String(text))))
    };
    RUNTIME.spawn(async move { sender.send(answer.await) });
    receiver.recv().unwrap()
}
