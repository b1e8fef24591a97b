//! Connects sandboxes to an egress proxy.

use super::dial::Target;
use super::hosts::is_link_local;
use super::{Egress, HostRules, OnRefused, Registries, SignIn, clients};
use crate::config::Secrets;
use crate::domain::{Trouble, TroubleKind, host_opened_by};
use crate::sandbox::{PROXY_PORT, Service, Spec};
use crate::temp::TempFolder;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

/// A sandbox cannot listen below this.
const LOWEST_PORT: u16 = 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// For agents and tests.
    AllowedHosts,
    /// For set-up: every public host and the user's registries as well.
    Public,
}

pub struct Network {
    reach: Reach,
    leads_anywhere: bool,
    /// Whatever the reach, since clients key their caches by a registry's URL.
    registries: Registries,
    certificates: String,
    /// The hosts for which clients are not to ask the proxy.
    direct: Vec<&'static str>,
    services: Vec<Service>,
    refused: Arc<Mutex<Vec<String>>>,
    egress: Egress,
    _folder: TempFolder,
}

impl Network {
    /// `on_refused` is told of each refused host that may be offered to the user.
    pub fn open(
        reach: Reach,
        allow_hosts: &[String],
        secrets: &Secrets,
        on_refused: OnRefused,
    ) -> Result<Self, Trouble> {
        Self::listen(reach, allow_hosts, secrets, on_refused).map_err(|error| {
            let problem = format!("The sandbox's proxy could not start: {error}.");
            let remedy = "Check that TMPDIR is a short, writable path.";
            Trouble::new(TroubleKind::Sandbox, problem, remedy)
        })
    }

    fn listen(
        reach: Reach,
        allow_hosts: &[String],
        secrets: &Secrets,
        offer: OnRefused,
    ) -> anyhow::Result<Self> {
        let refused = Arc::<Mutex<Vec<String>>>::default();
        let log = refused.clone();
        let on_refused = Arc::new(move |host: &str| {
            // Clouds hand out credentials there, so that is never one key press from allowed.
            if !host_opened_by(host).parse().is_ok_and(|it: SocketAddr| is_link_local(it.ip())) {
                log.lock().push(host.into());
                offer(host);
            }
        });
        let registries = Registries::read(secrets);
        let (mut rules, mut sign_in, mut reachable) =
            (HostRules::only(allow_hosts), SignIn::default(), Vec::new());
        if reach == Reach::Public {
            (rules, sign_in) =
                (HostRules::any_public(allow_hosts), SignIn::new(&registries, secrets)?);
            reachable.extend(registries.list.iter().filter_map(|it| Target::of_url(&it.url)));
        }
        for target in reachable.iter().filter(|target| sign_in.site(target).is_none()) {
            rules.add_registry(target.host.clone(), target.port);
        }
        let (relayed, direct) = loopback_routes(&rules, &reachable);
        let certificates = format!("{}{}", registries.certificates, sign_in.certificate);

        // A socket's path must be short, which the run's own folder need not be.
        let folder = crate::temp::folder()?;
        let service = |port: u16| Service { port, socket: folder.path().join(port.to_string()) };
        let egress =
            Egress::start(&service(PROXY_PORT).socket, rules, sign_in, secrets, on_refused)?;
        let services =
            [PROXY_PORT].iter().chain(relayed.keys()).map(|port| service(*port)).collect();
        for (port, target) in relayed {
            egress.relay(&service(port).socket, target)?;
        }
        let leads_anywhere = reach == Reach::Public || !allow_hosts.is_empty();
        Ok(Self {
            reach,
            leads_anywhere,
            registries,
            certificates,
            direct,
            services,
            refused,
            egress,
            _folder: folder,
        })
    }

    pub fn connect(&self, spec: &mut Spec) {
        clients::set_variables(spec, &self.direct);
        self.connect_package_clients(spec);
    }

    /// Sets no proxy variable unless some host is allowed, since suites that mock HTTP or test
    /// proxies break on them. The price is that a host which a test wants goes unnoticed.
    pub fn connect_for_tests(&self, spec: &mut Spec) {
        if self.leads_anywhere { self.connect(spec) } else { self.connect_package_clients(spec) }
    }

    fn connect_package_clients(&self, spec: &mut Spec) {
        let Registries { files, variables, maven, .. } = &self.registries;
        spec.home_files.extend(files.iter().map(|(path, text)| (path.to_string(), text.clone())));
        spec.env.extend(variables.iter().map(|(name, value)| (name.to_string(), value.clone())));
        clients::set_up_java_builds(spec, &self.direct, maven);
        if self.reach == Reach::Public {
            clients::set_up_all_java(spec, &self.direct);
        }
        spec.certificates += &self.certificates;
        spec.services.extend(self.services.iter().cloned());
    }

    /// Tells apart the sets of registries in use. It holds no secret.
    pub fn fingerprint(&self) -> String {
        self.registries.fingerprint()
    }

    /// A sentence for each of the user's registry settings that cannot be used.
    pub fn problems(&self) -> &[String] {
        &self.registries.problems
    }

    /// Adds the refused hosts and the registries' problems, which may be the cause.
    pub fn explain(&self, mut trouble: Trouble) -> Trouble {
        if trouble.kind != TroubleKind::Setup {
            return trouble;
        }
        let refused = self.refused.lock().join(", ");
        if !refused.is_empty() {
            trouble.problem += &format!(" It was refused a connection to {refused}.");
            trouble.remedy = format!(
                "If it needs {refused} and you trust that, allow it in the dashboard, with \
                 `fullsend allow --host` or in `allow_hosts`. Otherwise read its output, and mend \
                 the command."
            );
        }
        // These name the user's files and servers, which belong with the output.
        let notes =
            self.egress.registry_failures().into_iter().chain(self.problems().iter().cloned());
        for note in notes.filter(|_| self.reach == Reach::Public) {
            *trouble.output.get_or_insert_default() += &format!("\nfullsend: {note}");
        }
        trouble
    }
}

/// Most programs ask no proxy for a loopback address. So a port of this computer's loopback
/// appears on the same port inside, and where it cannot, clients are told to ask for every host.
fn loopback_routes(
    rules: &HostRules,
    registries: &[Target],
) -> (BTreeMap<u16, Target>, Vec<&'static str>) {
    let (mut relayed, mut direct) = (BTreeMap::new(), clients::OWN_HOSTS.to_vec());
    let is_free = |port: u16| port >= LOWEST_PORT && port != PROXY_PORT;
    for port in rules.loopback_ports().into_iter().filter(|port| is_free(*port)) {
        relayed.insert(port, Target::on_loopback(port));
    }
    for target in registries {
        let name = target.host.to_string();
        let is_usual =
            matches!(&*name, "localhost" | "127.0.0.1" | "0.0.0.0") || name.ends_with(".localhost");
        if is_usual && is_free(target.port) {
            relayed.insert(target.port, target.clone());
        } else if is_usual
            || name.trim_matches(['[', ']']).parse().is_ok_and(|it: IpAddr| it.is_loopback())
        {
            direct.clear();
        }
    }
    (relayed, direct)
}
