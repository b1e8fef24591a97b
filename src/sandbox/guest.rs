//! What a sandbox holds besides its workspace: variables, programs, certificates and services.

use super::disk::Workspace;
use super::runtime::{Mount, Runtime, package_root};
use super::spec::{HOME, INBOX, Spec, WORKSPACE};
use super::{failure, forwarder, quote, trust_store};
use anyhow::{Context, Result, bail};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

const USER: &str = "agent";
/// At the system's level, so that any setting of a project or a test overrides it.
const GIT_IDENTITY: &str = "[user]\nname = fullsend\nemail = fullsend@localhost\n";
/// Each names a file of trusted certificates.
pub const CERTIFICATE_VARIABLES: [&str; 7] = [
    "SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "CARGO_HTTP_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
];
const SYSTEM_CERTIFICATES: [&str; 3] =
    ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];

/// The program that serves as the forwarder.
pub struct Helper {
    path: PathBuf,
    libraries: OnceLock<Vec<PathBuf>>,
}

impl Helper {
    pub fn new(path: PathBuf) -> Self {
        Self { path, libraries: OnceLock::new() }
    }

    /// Its shared libraries and their loader, which an image need not have.
    fn libraries(&self) -> &[PathBuf] {
        self.libraries.get_or_init(|| {
            let listing = Command::new("ldd").arg(&self.path).output();
            let listing = listing.map(|output| output.stdout).unwrap_or_default();
            String::from_utf8_lossy(&listing)
                .lines()
                .filter_map(|line| Some(line.rsplit("=>").next()?.rsplit_once(" (")?.0.trim()))
                .filter(|path| path.starts_with('/'))
                .map(PathBuf::from)
                .collect()
        })
    }
}

pub struct Guest {
    /// For a container engine.
    pub image: String,
    pub mounts: Vec<Mount>,
    /// The shell's first script. Variables travel in it, so they are in no file or argument list.
    pub boot: String,
}

impl Guest {
    pub fn new(
        spec: &Spec,
        image: String,
        runtime: &Runtime,
        helper: &Helper,
        workspace: &Workspace,
    ) -> Result<Self> {
        let boot = format!(
            "{limits}\nworkspace={WORKSPACE} inbox={INBOX}; export HOME={HOME} USER={USER}\n{script}",
            limits = runtime.ulimits(),
            script = include_str!("boot.sh"),
        );
        let mut guest = Self { image, mounts: Vec::new(), boot };
        if runtime.in_vm() && !(spec.services.is_empty() && spec.programs.is_empty()) {
            bail!(failure::sandbox(
                "The containers run in a virtual machine, which cannot use this computer's \
                 sockets or programs.",
                "Use the built-in agent, with `setup = \"\"`, no `allow_hosts`, and an `image` \
                 that holds the project's dependencies.",
            ));
        }
        guest.add_user(runtime.user(), workspace.path())?;
        for (number, program) in spec.programs.iter().enumerate() {
            guest.add_program(number, program, &workspace.inbox())?;
        }
        if !spec.services.is_empty() {
            guest.add_certificates(&workspace.inbox(), &spec.certificates)?;
        }
        for (path, text) in &spec.home_files {
            let (path, text) = (quote(&format!("{HOME}/{path}")), quote(text));
            guest.boot += &format!(
                "path={path}; [ -e \"$path\" ] || \
                 {{ mkdir -p \"${{path%/*}}\" && printf %s {text} >\"$path\"; }}\n"
            );
        }
        for (name, value) in &spec.env {
            guest.export(name, value)?;
        }
        if !spec.services.is_empty() {
            guest.add_services(spec, runtime, helper)?;
        }
        Ok(guest)
    }

    fn export(&mut self, name: &str, value: &str) -> Result<()> {
        let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_name || value.contains('\0') {
            bail!(failure::sandbox(
                format!("The variable {name:?} cannot be set in a sandbox."),
                "Name it with letters, digits and underscores, and keep NUL out of its value.",
            ));
        }
        self.boot += &format!("export {name}={}\n", quote(value));
        Ok(())
    }

    /// Java and ssh take the home folder from `passwd`, whatever `HOME` says.
    fn add_user(&mut self, (uid, gid): (u32, u32), folder: &Path) -> Result<()> {
        let passwd = format!(
            "{USER}:x:{uid}:{gid}:fullsend:{HOME}:/bin/sh\nroot:x:0:0:root:/root:/bin/sh\n\
             nobody:x:65534:65534:nobody:/nonexistent:/bin/false\n"
        );
        let group = format!("{USER}:x:{gid}:\nroot:x:0:\nnogroup:x:65534:\n");
        for (name, text) in [("passwd", &*passwd), ("group", &group), ("gitconfig", GIT_IDENTITY)] {
            fs::write(folder.join(name), text)?;
            self.mounts.push(Mount::read_only(folder.join(name), format!("/etc/{name}")));
        }
        Ok(())
    }

    fn add_program(&mut self, number: usize, program: &Path, inbox: &Path) -> Result<()> {
        let real = program.canonicalize().map_err(|error| {
            failure::sandbox(
                format!("The program {} cannot be used: {error}.", program.display()),
                "Install it, or correct the agent's `command`.",
            )
        })?;
        let root = package_root(&real).unwrap_or(&real);
        let folder = root.parent().context("a program must be a file")?;
        let inside = |path: &Path| -> Result<PathBuf> {
            Ok(Path::new(&format!("/sandbox/programs/{number}")).join(path.strip_prefix(folder)?))
        };
        self.mounts.push(Mount::read_only(root, inside(root)?));
        let link = inbox.join("bin").join(program.file_name().unwrap_or_default());
        fs::create_dir_all(inbox.join("bin"))?;
        if !link.is_symlink() {
            symlink(inside(&real)?, link)?;
        }
        Ok(())
    }

    /// Makes each tool trust what it trusts on the host.
    fn add_certificates(&mut self, inbox: &Path, more: &str) -> Result<()> {
        let named = |name: &str| std::env::var_os(name).map(PathBuf::from).filter(|p| p.is_file());
        let system = SYSTEM_CERTIFICATES.iter().map(PathBuf::from).find(|path| path.is_file());
        let usual = named("SSL_CERT_FILE").or(system);
        let bundle = |file: Option<&PathBuf>| -> Result<String> {
            Ok(certificates_in(&file.map(fs::read).transpose()?.unwrap_or_default()) + more)
        };
        fs::write(inbox.join("certificates.jks"), trust_store::build(&bundle(usual.as_ref())?))?;
        let mut copied = Vec::new();
        for name in CERTIFICATE_VARIABLES {
            let file = named(name).or_else(|| usual.clone());
            if file.is_none() && more.is_empty() {
                continue;
            }
            let number = copied.iter().position(|known| *known == file).unwrap_or(copied.len());
            let copy = format!("certificates-{number}.pem");
            if number == copied.len() {
                fs::write(inbox.join(&copy), bundle(file.as_ref())?)?;
                copied.push(file);
            }
            self.export(name, &format!("{INBOX}/{copy}"))?;
        }
        Ok(())
    }

    fn add_services(&mut self, spec: &Spec, runtime: &Runtime, helper: &Helper) -> Result<()> {
        const FOLDER: &str = "/sandbox/forwarder";
        let mut command = format!("{FOLDER}/fullsend {}", forwarder::ENTRY);
        self.mounts.push(Mount::read_only(&helper.path, format!("{FOLDER}/fullsend")));
        for library in if runtime.uses_images() { helper.libraries() } else { &[] } {
            let name = library.file_name().unwrap_or_default().to_string_lossy();
            self.mounts.push(Mount::read_only(library, format!("{FOLDER}/{name}")));
            if name.starts_with("ld-") {
                command = format!("{FOLDER}/{name} --library-path {FOLDER} {command}");
            }
        }
        for service in &spec.services {
            let socket = std::path::absolute(&service.socket)?;
            self.mounts.push(Mount::read_only(socket, forwarder::socket_path(service.port)));
            command += &format!(" {}", service.port);
        }
        self.boot += &format!(
            "{{ {command} 2>&1 3>&- & }} | {{ read -r said; [ \"$said\" = {} ] || \
             {{ echo \"the forwarder failed: $said\"; false; }}; }}",
            forwarder::READY
        );
        Ok(())
    }
}

/// A bundle without any private key that shares its file.
pub fn certificates_in(bundle: &[u8]) -> String {
    String::from_utf8_lossy(bundle)
        .split("-----BEGIN ")
        .filter(|block| block.lines().next().is_some_and(|kind| kind.contains("CERTIFICATE-----")))
        .flat_map(|block| ["-----BEGIN ", block.trim_end(), "\n"])
        .collect()
}
