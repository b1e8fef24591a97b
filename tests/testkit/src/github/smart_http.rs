//! Git's smart HTTP protocol, version 0, on git2.

use super::message::{Answer, Outcome, Refusal, Request};
use super::server::lock;
use super::state::{Repo, Role, Token, World};
use fullsend::domain::Rights;
use git2::{Buf, Oid, Repository};
use std::io::{Read, Write};
use std::path::Path;
use std::sync::Mutex;

const FETCH: &str = "git-upload-pack";
const PUSH: &str = "git-receive-pack";
const FLUSH: &[u8] = b"0000";
/// The most that a packet holds, after its length and its band.
const BAND_BYTES: usize = 65_515;

pub fn serve(world: &Mutex<World>, request: &Request) -> Answer {
    route(world, request).unwrap_or_else(|refusal| {
        let answer =
            Answer { status: refusal.status, ..Answer::bytes("text/plain", refusal.message) };
        if answer.status == 401 {
            answer.with("www-authenticate", r#"Basic realm="GitHub""#)
        } else {
            answer
        }
    })
}

fn route(world: &Mutex<World>, request: &Request) -> Outcome {
    let segments = request.segments();
    let [owner, name, rest @ ..] = &segments[..] else { return Err(Refusal::not_found()) };
    let service = match (request.method.as_str(), rest.join("/")) {
        ("GET", path) if path == "info/refs" => request.param("service"),
        ("POST", path) => Some(path),
        _ => None,
    };
    let service =
        service.filter(|name| name == FETCH || name == PUSH).ok_or_else(Refusal::not_found)?;

    // Packs are made and unpacked through a handle of their own, with the world unlocked.
    let (id, token, git) = {
        let mut world = lock(world);
        let token = world.accounts.token(request).cloned();
        let id = world.find(owner, name.trim_end_matches(".git"))?;
        let repo = world.repo(id)?;
        let anonymous =
            service == FETCH && !repo.private && request.header("authorization").is_none();
        let token = token.or(anonymous.then(Token::default));
        let token = token.ok_or_else(|| Refusal::new(401, "Invalid username or token."))?;
        let rights = repo.access(&token)?.rights();
        if service == PUSH && (rights < Rights::Write || repo.archived) {
            return Err(Refusal::new(
                403,
                format!("Permission to {} denied to {}.", repo.name, token.login),
            ));
        }
        (id, token, Repository::open_bare(repo.git.path())?)
    };
    if request.method == "GET" {
        return Ok(Answer::bytes(
            &format!("application/x-{service}-advertisement"),
            advertise(&git, &service)?,
        ));
    }

    let mut body = Vec::new();
    match request.header("content-encoding") {
        Some("gzip") => flate2::read::GzDecoder::new(&request.body[..]).read_to_end(&mut body)?,
        _ => body.write(&request.body)?,
    };
    let (lines, pack) = read_packets(&body);
    let result = if service == FETCH {
        upload(&git, &lines)?
    } else {
        unpack(&git, pack)?;
        receive(lock(world).repo(id)?, &token, &lines)
    };
    Ok(Answer::bytes(&format!("application/x-{service}-result"), result))
}

fn packet(out: &mut Vec<u8>, data: impl AsRef<[u8]>) {
    out.extend(format!("{:04x}", data.as_ref().len() + 4).bytes());
    out.extend_from_slice(data.as_ref());
}

/// The lines, without the flushes, and the pack that follows them.
fn read_packets(mut input: &[u8]) -> (Vec<String>, &[u8]) {
    let length =
        |input: &[u8]| usize::from_str_radix(str::from_utf8(input.get(..4)?).ok()?, 16).ok();
    let mut lines = Vec::new();
    while let Some((packet, rest)) =
        length(input).and_then(|length| input.split_at_checked(length.max(4)))
    {
        if packet.len() > 4 {
            lines.push(String::from_utf8_lossy(&packet[4..]).trim_end().to_owned());
        }
        input = rest;
    }
    (lines, input)
}

fn advertise(git: &Repository, service: &str) -> Outcome<Vec<u8>> {
    let mut refs = Vec::new();
    let mut capabilities = String::from("report-status delete-refs ofs-delta");
    if service == FETCH {
        capabilities = "multi_ack_detailed side-band-64k ofs-delta allow-tip-sha1-in-want allow-reachable-sha1-in-want".into();
        if let Ok(head) = git.head() {
            capabilities += &format!(" symref=HEAD:{}", head.name()?);
            refs.extend(head.target().map(|id| (id, "HEAD".to_owned())));
        }
    }
    for reference in git.references()? {
        let reference = reference?;
        let name = reference.name()?;
        let is_fetched = name.starts_with("refs/pull/") || name.starts_with("refs/tags/");
        if name.starts_with("refs/heads/") || (service == FETCH && is_fetched) {
            refs.extend(reference.target().map(|id| (id, name.to_owned())));
            let tag = reference.peel_to_tag().ok();
            refs.extend(tag.map(|tag| (tag.target_id(), format!("{name}^{{}}"))));
        }
    }
    if refs.is_empty() {
        refs.push((Oid::ZERO_SHA1, "capabilities^{}".into()));
    }

    let mut out = Vec::new();
    packet(&mut out, format!("# service={service}\n"));
    out.extend(FLUSH);
    for (index, (id, name)) in refs.iter().enumerate() {
        let suffix = if index == 0 { format!("\0{capabilities}") } else { String::new() };
        packet(&mut out, format!("{id} {name}{suffix}\n"));
    }
    out.extend(FLUSH);
    Ok(out)
}

/// One round of finding what the client has, or the pack once it says `done`.
fn upload(git: &Repository, lines: &[String]) -> Outcome<Vec<u8>> {
    let ids = |verb: &'static str| {
        lines.iter().filter_map(move |line| Oid::from_str(line.strip_prefix(verb)?.get(..40)?).ok())
    };
    let common: Vec<Oid> = ids("have ").filter(|&id| git.find_commit(id).is_ok()).collect();
    let mut out = Vec::new();
    if let Some(unknown) = ids("want ").find(|&id| git.find_object(id, None).is_err()) {
        packet(&mut out, format!("ERR upload-pack: not our ref {unknown}"));
        return Ok(out);
    }
    if !lines.iter().any(|line| line == "done") {
        common.iter().for_each(|id| packet(&mut out, format!("ACK {id} common\n")));
        packet(&mut out, "NAK\n");
        return Ok(out);
    }
    packet(&mut out, common.last().map_or("NAK\n".into(), |id| format!("ACK {id}\n")));

    let (mut walk, mut builder, mut pack) = (git.revwalk()?, git.packbuilder()?, Buf::new());
    for id in ids("want ") {
        walk.push(id)?;
        if git.find_tag(id).is_ok() {
            builder.insert_object(id, None)?;
        }
    }
    common.iter().try_for_each(|&id| walk.hide(id))?;
    builder.insert_walk(&mut walk)?;
    builder.write_buf(&mut pack)?;
    if lines.first().is_some_and(|line| line.contains("side-band-64k")) {
        pack.chunks(BAND_BYTES).for_each(|chunk| packet(&mut out, [&[1], chunk].concat()));
        out.extend(FLUSH);
    } else {
        out.extend_from_slice(&pack);
    }
    Ok(out)
}

fn unpack(git: &Repository, pack: &[u8]) -> Outcome<()> {
    if pack.get(8..12).is_some_and(|object_count| object_count != [0; 4]) {
        let odb = git.odb()?;
        let mut writer = odb.packwriter()?;
        writer.write_all(pack)?;
        writer.commit()?;
    }
    Ok(())
}

fn receive(repo: &mut Repo, token: &Token, commands: &[String]) -> Vec<u8> {
    let mut out = Vec::new();
    packet(&mut out, "unpack ok\n");
    for command in commands {
        if let [old, new, name, ..] = command.split([' ', '\0']).collect::<Vec<_>>()[..] {
            match update(repo, token, old, new, name) {
                Ok(()) => packet(&mut out, format!("ok {name}\n")),
                Err(refusal) => packet(&mut out, format!("ng {name} {}\n", refusal.message)),
            }
        }
    }
    out.extend(FLUSH);
    out
}

fn update(repo: &mut Repo, token: &Token, old: &str, new: &str, name: &str) -> Outcome<()> {
    let refuse = |why: &str| Err(Refusal::new(422, why));
    let Some(branch) = name.strip_prefix("refs/heads/") else {
        return refuse("deny updating a hidden ref");
    };
    let (old, new, current) =
        (Oid::from_str(old)?, Oid::from_str(new)?, repo.branch_head(branch).ok());
    if current.unwrap_or(Oid::ZERO_SHA1) != old {
        return refuse("cannot lock ref: it has moved");
    }
    if repo.is_protected(branch) && repo.access(token)? != Role::Admin {
        return refuse("protected branch hook declined");
    }
    if new.is_zero() {
        return repo.delete_branch(&token.login, branch);
    }
    // Elsewhere it is the client that holds back a push which is not forced.
    if repo.is_protected(branch) && current.is_some() && !repo.contains(new, old)? {
        return refuse("non-fast-forward");
    }
    if !token.may_change_workflows() {
        let workflows = |commit: Oid| {
            let tree = repo.git.find_commit(commit).ok()?.tree().ok()?;
            tree.get_path(Path::new(".github/workflows")).ok().map(|entry| entry.id())
        };
        let known = [current, repo.branch_head(&repo.default_branch).ok()];
        if workflows(new).is_some()
            && !known.into_iter().flatten().any(|id| workflows(id) == workflows(new))
        {
            return refuse(
                "refusing to allow a Personal Access Token to create or update workflow without `workflow` scope",
            );
        }
    }
    repo.move_branch(&token.login, branch, new).map(drop)
}
