//! The work in the user's own clone, copied into a mirror. The clone itself is only read.
//!
//! This goes through the `git` program, which alone knows every filter, sparse checkout and
//! setting of that clone. Only objects that the work reaches are copied: no stash or other branch.

use super::mirror::{lock, set_ref};
use super::{Mirror, Result, find_commit, if_found, trouble};
use crate::domain::Sha;
use sha2::{Digest, Sha256};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

/// In the mirror: the commit up to which history has been copied.
const COPIED: &str = "refs/fullsend/copied";
const UNUSED_MIRROR_LIFE: Duration = Duration::from_hours(30 * 24);
const USUAL_BASES: [&str; 5] = ["origin/HEAD", "origin/main", "origin/master", "main", "master"];

pub struct LocalClone {
    root: PathBuf,
}

pub struct Work {
    pub mirror: Mirror,
    /// Tells this clone from others.
    pub id: String,
    /// Where the work left its base.
    pub base: Sha,
    /// The commits since then, and the uncommitted changes on top.
    pub head: Sha,
}

impl LocalClone {
    pub fn holding(folder: &Path) -> Result<Self> {
        let root = Self { root: folder.into() }.ask(&["rev-parse", "--show-toplevel"]);
        let clone = Self { root: root.map_err(|_| not_a_clone(folder))?.into() };
        match clone.commit("HEAD") {
            Some(_) => Ok(clone),
            None => Err(trouble("This clone has no commit yet.", "Commit something first.")),
        }
    }

    /// The commit at which HEAD left `named`, or else the default branch.
    pub fn fork_point(&self, named: Option<&str>) -> Result<Sha> {
        let only_branch = || {
            let branches = self.ask(&["for-each-ref", "--format=%(objectname)", "refs/heads"]).ok();
            branches.filter(|list| list.lines().count() == 1)
        };
        let base = match named {
            Some(name) => self.commit(name).ok_or_else(|| {
                trouble(format!("{name:?} is not a commit of this clone."), "Check `--base`.")
            })?,
            None => USUAL_BASES
                .iter()
                .find_map(|it| self.commit(it))
                .or_else(only_branch)
                .ok_or_else(|| {
                    trouble("This clone's default branch is not known.", "Name it with `--base`.")
                })?,
        };
        self.ask(&["merge-base", &base, "HEAD"]).map(Sha).map_err(|_| {
            trouble("HEAD shares no history with its base.", "Name another with `--base`.")
        })
    }

    /// Copies the work since `base` into this clone's own mirror below `mirrors`.
    pub async fn copy_work(&self, base: Sha, mirrors: &Path) -> Result<Work> {
        // History that was cut off, or has been deepened since, needs a mirror of its own.
        let shallow = fs::read(self.git_path("shallow")?).unwrap_or_default();
        let id = [self.git_path("objects")?.as_os_str().as_encoded_bytes(), &shallow].concat();
        let id = hex::encode(&Sha256::digest(id)[..8]);
        let mirror = Mirror::open(&mirrors.join(&id))?;
        let failed = |error: io::Error| {
            let problem =
                format!("The clone could not be copied to {}: {error}.", mirrors.display());
            trouble(problem, "Check that the disk has room.")
        };
        if !shallow.is_empty() {
            fs::write(mirror.path().join("shallow"), shallow).map_err(failed)?;
        }
        File::open(mirror.path())
            .and_then(|it| it.set_modified(SystemTime::now()))
            .map_err(failed)?;
        remove_unused(mirrors);

        let _copying = lock(mirror.path(), "fetch").map_err(failed)?;
        let scratch = mirror.path().join("staging");
        let staged = Staging::new(self, &scratch).map_err(failed)?;
        let committed = self.ask(&["rev-parse", "HEAD"])?;
        let head = staged.commit_everything(&committed)?;
        let format = "--format=%(objectname) %(refname)";
        let tags = self.ask(&["for-each-ref", "--merged=HEAD", format, "refs/tags"])?;
        let wanted: Vec<String> = tags
            .lines()
            .filter_map(|line| line.split(' ').next())
            .chain([&*head])
            .map(String::from)
            .collect();
        let (lacking, copied) = mirror
            .with(move |repo| {
                super::packs::tidy(repo)?;
                let objects = repo.odb()?;
                let is_here =
                    |id: &String| git2::Oid::from_str(id).is_ok_and(|it| objects.exists(it));
                let lacking: Vec<_> = wanted.into_iter().filter(|id| !is_here(id)).collect();
                Ok((lacking, if_found(repo.refname_to_id(COPIED))?))
            })
            .await?;
        let into = mirror.path().join("objects/pack/pack");
        if !lacking.is_empty() {
            let known =
                copied.and_then(|id| self.commit(&id.to_string())).map(|id| format!("^{id}"));
            let revisions: String = lacking.into_iter().chain(known).map(|it| it + "\n").collect();
            let options = ["pack-objects", "-q", "--revs", "--missing=allow-promisor"];
            run(staged.git(&options).arg(&into), &revisions)?;
        }
        self.copy_submodules(&mirror, &base, &scratch).await?;
        fs::write(scratch.join("tags"), if tags.is_empty() { tags } else { tags + "\n" })
            .and_then(|()| fs::rename(scratch.join("tags"), mirror.path().join("packed-refs")))
            .map_err(failed)?;
        let committed = Sha(committed);
        mirror.with(move |repo| set_ref(repo, COPIED, find_commit(repo, &committed)?.id())).await?;
        Ok(Work { mirror, id, base, head: Sha(head) })
    }

    /// Each that is checked out, at its present commit and at the base's, without its history.
    async fn copy_submodules(&self, mirror: &Mirror, base: &Sha, scratch: &Path) -> Result<()> {
        if !self.root.join(".gitmodules").is_file() {
            return Ok(());
        }
        let paths =
            self.ask(&["submodule", "-q", "foreach", "--recursive", "echo \"$displaypath\""])?;
        for path in paths.lines() {
            let inner = Self { root: self.root.join(path) };
            if !inner.ask(&["--no-optional-locks", "status", "--porcelain", "-uno"])?.is_empty() {
                let problem = format!("The submodule {path} has uncommitted changes.");
                return Err(trouble(problem, "Commit them there first, so that they are tested."));
            }
            let earlier = self.ask(&["rev-parse", &format!("{base}:{path}")]).ok();
            for pin in
                ["HEAD"].into_iter().chain(earlier.as_deref()).filter_map(|it| inner.commit(it))
            {
                if !mirror.contains(&Sha(pin.clone())).await {
                    let objects = inner.ask(&["rev-list", "--objects", "--no-walk", &pin])? + "\n";
                    let mut pack = inner.git(&["pack-objects", "-q"]);
                    pack.env("GIT_OBJECT_DIRECTORY", scratch.join("objects"));
                    pack.env(
                        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
                        alternate(&inner.git_path("objects")?),
                    );
                    run(pack.arg(mirror.path().join("objects/pack/pack")), &objects)?;
                }
            }
        }
        Ok(())
    }

    fn commit(&self, name: &str) -> Option<String> {
        let name = format!("{name}^{{commit}}");
        self.ask(&["rev-parse", "--verify", "--quiet", "--end-of-options", &name]).ok()
    }

    fn git_path(&self, name: &str) -> Result<PathBuf> {
        self.ask(&["rev-parse", "--git-path", name]).map(|path| self.root.join(path))
    }

    fn ask(&self, arguments: &[&str]) -> Result<String> {
        run(&mut self.git(arguments), "")
    }

    fn git(&self, arguments: &[&str]) -> Command {
        let mut git = Command::new("git");
        // A hook's variables name one repository, and submodules are others.
        git.current_dir(&self.root).env_remove("GIT_DIR").env_remove("GIT_INDEX_FILE");
        git.args(["-c", "core.hooksPath=/dev/null", "-c", "core.splitIndex=false"]).args(arguments);
        git
    }
}

/// An index and a store for new objects that stand in for the clone's own.
struct Staging<'a> {
    clone: &'a LocalClone,
    folder: &'a Path,
    objects: PathBuf,
}

impl<'a> Staging<'a> {
    fn new(clone: &'a LocalClone, folder: &'a Path) -> io::Result<Self> {
        let path = |name| clone.git_path(name).map_err(io::Error::other);
        if folder.exists() {
            fs::remove_dir_all(folder)?;
        }
        fs::create_dir_all(folder.join("objects/pack"))?;
        if let Ok(written) = path("index")?.metadata().and_then(|data| data.modified()) {
            fs::copy(path("index")?, folder.join("index"))?;
            // By this time git knows which files may have changed just after it looked.
            File::open(folder.join("index"))?.set_modified(written)?;
        }
        Ok(Self { clone, folder, objects: path("objects")? })
    }

    /// What `git add --all` and a commit would make. Its id depends on its content alone.
    fn commit_everything(&self, parent: &str) -> Result<String> {
        run(&mut self.git(&["add", "--all"]), "")?;
        let tree = run(&mut self.git(&["write-tree"]), "")?;
        if tree == self.clone.ask(&["rev-parse", "HEAD^{tree}"])? {
            return Ok(parent.into());
        }
        let time = self.clone.ask(&["rev-list", "--timestamp", "--no-walk", parent])?;
        let date = format!("@{} +0000", time.split(' ').next().unwrap_or_default());
        let mut commit = self.git(&["commit-tree", "--no-gpg-sign", "-p", parent, &tree]);
        for who in ["AUTHOR", "COMMITTER"] {
            let values = [("NAME", "fullsend"), ("EMAIL", "fullsend@localhost"), ("DATE", &*date)];
            commit.envs(values.map(|(name, value)| (format!("GIT_{who}_{name}"), value)));
        }
        run(&mut commit, "Uncommitted changes\n")
    }

    fn git(&self, arguments: &[&str]) -> Command {
        let mut git = self.clone.git(arguments);
        git.env("GIT_INDEX_FILE", self.folder.join("index"));
        git.env("GIT_OBJECT_DIRECTORY", self.folder.join("objects"));
        git.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", alternate(&self.objects));
        git
    }
}

/// Quoted, since a colon would part it in two.
fn alternate(objects: &Path) -> String {
    format!("\"{}\"", objects.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\""))
}

fn run(git: &mut Command, input: &str) -> Result<String> {
    let mut finish = || {
        let mut child =
            git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        // A program that fails at once closes its input, and its own message says more.
        child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes()).ok());
        child.wait_with_output()
    };
    let output =
        finish().map_err(|error| trouble(format!("git cannot be run: {error}."), "Install it."))?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        let problem = format!("git failed in this clone: {}.", said.trim().trim_end_matches('.'));
        return Err(trouble(problem, "See what `git status` says."));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').into())
}

fn not_a_clone(folder: &Path) -> crate::domain::Trouble {
    let folder = std::path::absolute(folder).unwrap_or_else(|_| folder.into());
    let problem = format!("{} is not in a git checkout that git can read.", folder.display());
    trouble(problem, "Run this inside your clone, where `git status` works.")
}

fn remove_unused(mirrors: &Path) {
    for entry in fs::read_dir(mirrors).into_iter().flatten().flatten() {
        let age =
            entry.metadata().and_then(|data| data.modified()).ok().and_then(|at| at.elapsed().ok());
        if age > Some(UNUSED_MIRROR_LIFE) {
            // It is only a cache, and the next run tries again.
            fs::remove_dir_all(entry.path()).ok();
        }
    }
}
