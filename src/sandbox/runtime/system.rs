//! The host's system folders as bubblewrap shows them, with the `/etc` of a plain CI machine.

use super::view::SYSTEM;
use std::path::Path;
use std::process::Command;
use std::{fs, io};

/// These lie in the system's folders, and can hold a registry's token.
const HIDDEN: [&str; 2] = ["/usr/etc", "/usr/local/etc"];
/// What is shown of the host's `/etc`. Maven's `settings.xml` can hold a password.
const ETC: &str = "ld.so.cache ld.so.conf ld.so.conf.d os-release debian_version protocols \
    services mime.types fonts shells terminfo zoneinfo ssl/certs ssl/cert.pem ssl/openssl.cnf \
    pki/tls/certs pki/tls/cert.pem pki/ca-trust pki/java \
    ca-certificates/extracted crypto-policies maven/m2.conf maven/logging groovy";
/// Folders in `/etc` whose names end in a version.
const ETC_VERSIONED: [&str; 2] = ["java", "python3"];
/// Where runtimes count processors.
const PROCESSORS: &str = "/sys/devices/system/cpu";
const WRITTEN: [(&str, &str); 6] = [
    ("hosts", "127.0.0.1 localhost\n::1 localhost ip6-localhost ip6-loopback\n127.0.0.1 sandbox\n"),
    ("hostname", "sandbox\n"),
    ("nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\nservices: files\n"),
    ("resolv.conf", "nameserver 127.0.0.1\n"),
    ("machine-id", "f0115e2df0115e2df0115e2df0115e2d\n"),
    ("timezone", "Etc/UTC\n"),
];
const LINKS: [(&str, &str); 2] =
    [("/etc/localtime", "/usr/share/zoneinfo/Etc/UTC"), ("/etc/mtab", "/proc/self/mounts")];

/// `folder` takes the files that are written.
pub fn show(command: &mut Command, folder: &Path) -> io::Result<()> {
    for path in SYSTEM.split(' ').chain([PROCESSORS]) {
        match fs::read_link(path) {
            Ok(target) => command.arg("--symlink").arg(target).arg(path),
            Err(_) => command.args(["--ro-bind-try", path, path]),
        };
    }
    for path in HIDDEN.into_iter().filter(|path| Path::new(path).is_dir()) {
        command.args(["--tmpfs", path, "--remount-ro", path]);
    }
    let names =
        fs::read_dir("/etc")?.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
    let versioned = names.filter(|name| ETC_VERSIONED.iter().any(|start| name.starts_with(start)));
    for name in ETC.split(' ').map(String::from).chain(versioned) {
        let path = Path::new("/etc").join(name);
        command.arg("--ro-bind-try").args([&path, &path]);
    }
    for (name, text) in WRITTEN {
        fs::write(folder.join(name), text)?;
        command.arg("--ro-bind").arg(folder.join(name)).arg(format!("/etc/{name}"));
    }
    for (link, target) in LINKS {
        command.args(["--symlink", target, link]);
    }
    Ok(())
}
