//! Takes each request through latency, faults, its handler and the log.

use super::faults::{Fault, RequestInfo};
use super::handle::{PracticeGitHub, Push};
use super::message::{Answer, Request};
use super::state::World;
use super::traffic::Traffic;
use super::{api, smart_http};
use axum::body::Body;
use axum::response::Response;
use jiff::fmt::rfc2822::DateTimePrinter;
use std::collections::HashMap;
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;
use tokio::sync::{oneshot, watch};

const MAX_REQUEST_BYTES: usize = 1 << 30;

type Interceptor = Box<dyn FnMut(&RequestInfo) -> Option<Fault> + Send>;
type PushHook = Arc<dyn Fn(&Push) + Send + Sync>;

pub struct Server {
    pub web: String,
    pub world: Mutex<World>,
    pub traffic: Mutex<Traffic>,
    pub latency: Mutex<Duration>,
    pub interceptor: Mutex<Option<Interceptor>>,
    pub push_hooks: Mutex<HashMap<u64, PushHook>>,
    pub changes: watch::Sender<u64>,
    /// Dropping it stops the server's thread.
    _running: oneshot::Sender<()>,
}

/// One script's panic should not turn into a panic in every later request.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Server {
    /// Serves on a thread of its own, so that a caller may block, as git does.
    pub async fn start(dir: &Path) -> io::Result<Arc<Self>> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let web = format!("http://{}", listener.local_addr()?);
        let (running, stopped) = oneshot::channel();
        let server = Arc::new(Self {
            world: Mutex::new(World::new(dir, &web)),
            web,
            traffic: Mutex::default(),
            latency: Mutex::default(),
            interceptor: Mutex::default(),
            push_hooks: Mutex::default(),
            changes: watch::Sender::new(0),
            _running: running,
        });
        let weak = Arc::downgrade(&server);
        let (ready, is_ready) = oneshot::channel();
        std::thread::Builder::new().name("practice-github".into()).spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            let listening = runtime.and_then(|runtime| {
                runtime.block_on(listen(listener, weak))?;
                Ok(runtime)
            });
            match listening {
                Ok(runtime) => drop((ready.send(Ok(())), runtime.block_on(stopped))),
                Err(error) => drop(ready.send(Err(error))),
            }
        })?;
        is_ready.await.map_err(io::Error::other)??;
        Ok(server)
    }

    /// After a change: runs the push hooks, with no lock held, and wakes whoever waits.
    pub fn settle(self: &Arc<Self>) {
        let moves = lock(&self.world).site.take_moves();
        for moved in moves {
            let hook = lock(&self.push_hooks).get(&moved.repo).cloned();
            if let Some(hook) = hook {
                hook(&Push::new(PracticeGitHub(self.clone()), moved));
            }
        }
        self.changes.send_modify(|count| *count += 1);
    }

    fn choose_fault(&self, request: &Request) -> Option<Fault> {
        let info = RequestInfo::new(request, self.login(request));
        lock(&self.interceptor).as_mut()?(&info)
    }

    fn login(&self, request: &Request) -> Option<String> {
        lock(&self.world).accounts.token(request).map(|token| token.login.clone())
    }

    fn answer(self: &Arc<Self>, request: &Request, fault: Option<Fault>) -> Option<Answer> {
        let login = self.login(request);
        if fault == Some(Fault::RevokeToken) {
            lock(&self.world).accounts.revoke_used(request);
        }
        let served = fault.as_ref().is_none_or(Fault::lets_it_happen).then(|| {
            if request.is_git() {
                smart_http::serve(&self.world, request)
            } else {
                api::serve(&mut lock(&self.world), request)
            }
        });
        let now = lock(&self.world).site.now();
        let injected = fault.as_ref().and_then(|fault| fault.answer(now));
        let status = injected.as_ref().or(served.as_ref()).map_or(0, |answer| answer.status);
        lock(&self.traffic).note(request, login, served.as_ref(), status, fault);
        self.settle();
        let date = DateTimePrinter::new().timestamp_to_rfc9110_string(&now).ok()?;
        Some(injected.or(served)?.with("date", date))
    }
}

async fn listen(listener: TcpListener, server: Weak<Server>) -> io::Result<()> {
    use axum::serve::ListenerExt;
    let listener = tokio::net::TcpListener::from_std(listener)?
        .tap_io(|socket| drop(socket.set_nodelay(true)));
    let handler = move |request| {
        let server = server.clone();
        async move { serve(server, request).await.unwrap_or_else(broken_connection) }
    };
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());
    Ok(())
}

async fn serve(server: Weak<Server>, request: axum::extract::Request) -> Option<Response> {
    let (head, body) = request.into_parts();
    let body = axum::body::to_bytes(body, MAX_REQUEST_BYTES).await.ok()?;
    let server = server.upgrade()?;
    let request = Request::new(&server.web, head, body);
    let latency = *lock(&server.latency);
    // A blocking task runs to its end even if the client hangs up, as GitHub's work does.
    let work = tokio::task::spawn_blocking(move || {
        let fault = server.choose_fault(&request);
        let delay = if let Some(Fault::Delay(delay)) = fault { delay } else { Duration::ZERO };
        std::thread::sleep(latency + delay);
        (server.answer(&request, fault.clone()), fault)
    });
    let answer = match work.await.ok()? {
        (_, Some(Fault::StallBefore | Fault::StallAfter)) => std::future::pending().await,
        (_, Some(Fault::LoseAnswer)) => return None,
        (answer, _) => answer?,
    };
    let head = Response::builder().status(answer.status);
    let head =
        answer.headers.into_iter().fold(head, |head, (name, value)| head.header(name, value));
    head.body(answer.body.into()).ok()
}

/// A body that fails makes the server drop the connection.
fn broken_connection() -> Response {
    let failure = Err::<&str, _>(io::Error::from(io::ErrorKind::ConnectionAborted));
    Response::new(Body::from_stream(futures::stream::iter([failure])))
}
