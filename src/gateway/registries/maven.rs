//! Maven's `settings.xml`: its mirrors, its servers and the repositories of its active profiles.

use super::reader::{Reader, unusable};
use super::{Credential, Kind};
use roxmltree::{Document, Node};
use std::collections::BTreeSet;

pub fn read(reader: &mut Reader) {
    let global = reader.prefix_of("mvn").map(|home| home.join("conf/settings.xml"));
    let mut texts = Vec::new();
    for file in [reader.in_home(".m2/settings.xml"), global] {
        match reader.parsed(file, |text| Document::parse(text).is_ok().then(|| text.to_owned())) {
            Ok(text) => texts.extend(text),
            Err(()) => {
                let mirror = mirror_xml("unusable", "*", &unusable());
                texts.push(format!("<settings><mirrors>{mirror}</mirrors></settings>"));
            }
        }
    }
    let documents: Vec<_> = texts.iter().filter_map(|text| Document::parse(text).ok()).collect();
    let settings = Settings(documents.iter().map(Document::root_element).collect());
    let (mirrors, profiles) = (settings.mirrors(reader), settings.profiles(reader));
    if settings.all("proxies").any(|proxy| text(proxy, "active") != "false") {
        reader.own_proxy("Maven's proxy");
    }
    if !(mirrors.is_empty() && profiles.is_empty()) {
        reader.found.maven =
            format!("<mirrors>{mirrors}</mirrors>\n<profiles>{profiles}</profiles>\n");
    }
}

/// The user's file, then the installation's.
struct Settings<'a>(Vec<Node<'a, 'a>>);

impl<'a> Settings<'a> {
    fn all(&self, list: &'static str) -> impl Iterator<Item = Node<'a, 'a>> {
        self.0.iter().flat_map(move |settings| entries(*settings, list))
    }

    fn mirrors(&self, reader: &mut Reader) -> String {
        let (mut xml, mut seen) = (String::new(), BTreeSet::new());
        let mirrors = self.all("mirrors").filter(|mirror| seen.insert(text(*mirror, "id")));
        for mirror in mirrors.filter(|mirror| text(*mirror, "blocked") != "true") {
            let (of, url) = (text(mirror, "mirrorOf"), self.add(reader, mirror));
            xml += &mirror_xml(text(mirror, "id"), of, &url);
            let names: Vec<_> = of.split(',').map(str::trim).collect();
            let has_central =
                ["*", "external:*", "central"].iter().any(|name| names.contains(name));
            if has_central && !names.contains(&"!central") {
                let script =
                    include_str!("mirror.gradle").replace("MIRROR", &url.replace(['\'', '\\'], ""));
                reader.found.files.entry(".gradle/init.d/mirror.gradle").or_insert(script);
            }
        }
        xml
    }

    /// One profile with the repositories of all the active ones.
    fn profiles(&self, reader: &mut Reader) -> String {
        let named: Vec<_> =
            self.all("activeProfiles").filter_map(|id| id.text().map(str::trim)).collect();
        let is_active = |profile: &Node| {
            let by_default = child(*profile, "activation").map(|it| text(it, "activeByDefault"));
            named.contains(&text(*profile, "id")) || by_default == Some("true")
        };
        let mut lists = String::new();
        for (list, tag) in
            [("repositories", "repository"), ("pluginRepositories", "pluginRepository")]
        {
            let (mut xml, mut seen) = (String::new(), BTreeSet::new());
            let repositories =
                self.all("profiles").filter(is_active).flat_map(|it| entries(it, list));
            for repository in repositories.filter(|it| seen.insert(text(*it, "id"))) {
                let mut inner = element("id", text(repository, "id"));
                inner += &element("url", &self.add(reader, repository));
                for kind in ["releases", "snapshots"] {
                    if child(repository, kind).is_some_and(|it| text(it, "enabled") == "false") {
                        inner += &format!("<{kind}><enabled>false</enabled></{kind}>");
                    }
                }
                xml += &format!("<{tag}>{inner}</{tag}>");
            }
            if !xml.is_empty() {
                lists += &format!("<{list}>{xml}</{list}>");
            }
        }
        let active = "<activation><activeByDefault>true</activeByDefault></activation>";
        if lists.is_empty() {
            lists
        } else {
            format!("<profile><id>user</id>{active}{lists}</profile>")
        }
    }

    fn add(&self, reader: &mut Reader, repository: Node) -> String {
        let id = text(repository, "id");
        let setting = format!("Maven's repository `{id}`");
        let server = self.all("servers").find(|server| text(*server, "id") == id);
        let login = server.and_then(|server| login(reader, &setting, server));
        reader.add_main(&setting, text(repository, "url"), Kind::Other, login)
    }
}

fn login(reader: &mut Reader, setting: &str, server: Node) -> Option<Credential> {
    let setting = &format!("The login of {setting}");
    let header = child(server, "configuration").and_then(|it| entries(it, "httpHeaders").next());
    if let Some(header) = header {
        return Credential::header(
            text(header, "name"),
            &reader.expand(setting, text(header, "value"))?,
        );
    }
    let password = reader.expand(setting, child(server, "password")?.text()?.trim())?;
    if password.starts_with('{') && password.ends_with('}') {
        reader.problem(setting, "its password is encrypted. Give it as ${env.NAME}");
        return None;
    }
    Credential::basic(&format!("{}:{password}", reader.expand(setting, text(server, "username"))?))
}

fn child<'a>(node: Node<'a, 'a>, name: &str) -> Option<Node<'a, 'a>> {
    node.children().find(|child| child.tag_name().name() == name)
}

fn entries<'a>(node: Node<'a, 'a>, list: &str) -> impl Iterator<Item = Node<'a, 'a>> + use<'a> {
    child(node, list).into_iter().flat_map(|list| list.children()).filter(Node::is_element)
}

fn text<'a>(node: Node<'a, 'a>, name: &str) -> &'a str {
    child(node, name).and_then(|child| child.text()).unwrap_or_default().trim()
}

fn element(name: &str, text: &str) -> String {
    format!(
        "<{name}>{}</{name}>",
        text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
    )
}

fn mirror_xml(id: &str, of: &str, url: &str) -> String {
    format!(
        "<mirror>{}{}{}</mirror>",
        element("id", id),
        element("mirrorOf", of),
        element("url", url)
    )
}
