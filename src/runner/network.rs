//! Connects sandboxes to an egress proxy.

use super::run::Run;
use crate::domain::{Trouble, TroubleKind};
use crate::gateway::{Egress, HostRules};
use crate::sandbox::{Service, Spec};
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, PoisonError};

const PROXY_PORT: u16 = 3128;
/// A sandbox cannot listen below this.
const LOWEST_PORT: u16 = 1024;

const PROXY_VARIABLES: [&str; 6] = [
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "http_proxy",
    "https_proxy",
    "YARN_HTTP_PROXY",
    "YARN_HTTPS_PROXY",
];

pub(super) struct Network {
    services: Vec<Service>,
    refused: Arc<Mutex<Vec<String>>>,
    _egress: Egress,
    _folder: crate::temp::TempFolder,
}

impl Network {
    pub fn open(run: &Run, rules: HostRules) -> Result<Self, Trouble> {
        Self::listen(run, rules).map_err(|error| {
            let problem = format!("The sandbox's proxy could not start: {error}.");
            let remedy = "Check that TMPDIR is a short, writable path.";
            Trouble::new(TroubleKind::Sandbox, problem, remedy)
        })
    }

    fn listen(run: &Run, rules: HostRules) -> std::io::Result<Self> {
        let refused = Arc::<Mutex<Vec<String>>>::default();
        let (log, transcript) = (refused.clone(), run.transcript.clone());
        let offer = run.job.on_refused_host.clone();
        let on_refused = Arc::new(move |host: &str| {
            transcript.note(format!("Refused a connection to {host}."));
            if !is_link_local(host) {
                log.lock().unwrap_or_else(PoisonError::into_inner).push(host.into());
                offer(host);
            }
        });
        // A socket's path must be short, which the run's own folder need not be.
        let folder = crate::temp::folder()?;
        let service = |port: u16| Service { port, socket: folder.path().join(port.to_string()) };
        let ports = rules.loopback_ports();
        let proxy = service(PROXY_PORT);
        let egress = Egress::start(&proxy.socket, rules, &run.runner.secrets, on_refused)?;
        let mut services = vec![proxy];
        for port in ports.into_iter().filter(|port| *port >= LOWEST_PORT && *port != PROXY_PORT) {
            let relayed = service(port);
            egress.relay(&relayed.socket, port)?;
            services.push(relayed);
        }
        Ok(Self { services, refused, _egress: egress, _folder: folder })
    }

    pub fn connect(&self, spec: &mut Spec) {
        let url = format!("http://127.0.0.1:{PROXY_PORT}");
        spec.env.extend(PROXY_VARIABLES.map(|name| (name.into(), url.clone())));
        // Node's own client, and so Corepack, ignores those unless told otherwise.
        spec.env.push(("NODE_USE_ENV_PROXY".into(), "1".into()));
        // The sandbox's own loopback, where a project's tests start their servers.
        let direct = "localhost,127.0.0.1,::1";
        spec.env.extend(["NO_PROXY", "no_proxy"].map(|name| (name.into(), direct.into())));
        spec.services.extend(self.services.iter().cloned());
    }

    /// Adds the refused hosts, which may be the cause.
    pub fn explain(&self, mut trouble: Trouble) -> Trouble {
        let refused = self.refused.lock().unwrap_or_else(PoisonError::into_inner).join(", ");
        if trouble.kind == TroubleKind::Setup && !refused.is_empty() {
            trouble.problem += &format!(" It was refused a connection to {refused}.");
            trouble.remedy = format!(
                "If it needs {refused} and you trust that, allow it in the dashboard or with \
                 `fullsend allow --host`. Otherwise read its output, and mend the command."
            );
        }
        trouble
    }
}

/// Clouds hand out credentials there, so such an address is never one key press from allowed.
fn is_link_local(host: &str) -> bool {
    match crate::domain::host_opened_by(host).parse() {
        Ok(SocketAddr::V4(address)) => address.ip().is_link_local(),
        Ok(SocketAddr::V6(address)) => address.ip().is_unicast_link_local(),
        Err(_) => false,
    }
}
