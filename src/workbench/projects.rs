//! What recent commits are made of. Finding that out reads a commit's whole tree.

use crate::domain::{Sha, Trouble, TroubleKind};
use crate::git::Mirror;
use crate::project::Project;
use hashlink::LruCache;
use parking_lot::Mutex;
use std::sync::Arc;
use tokio::sync::OnceCell;

const REMEMBERED: usize = 64;

type Cell = Arc<OnceCell<Arc<Project>>>;

#[derive(Clone)]
pub struct Projects(Arc<Mutex<LruCache<Sha, Cell>>>);

impl Default for Projects {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(LruCache::new(REMEMBERED))))
    }
}

impl Projects {
    pub async fn at(&self, mirror: &Mirror, commit: &Sha) -> Result<Arc<Project>, Trouble> {
        let cell = {
            let mut cells = self.0.lock();
            let cell = cells.get(commit).cloned().unwrap_or_default();
            cells.insert(commit.clone(), cell.clone());
            cell
        };
        let recognise = async || {
            let (git_dir, commit) = (mirror.path().to_owned(), commit.clone());
            let found = tokio::task::spawn_blocking(move || Project::recognise(&git_dir, &commit));
            let found = found.await.map_err(|error| {
                let problem = format!("The project's files could not be read: {error}.");
                Trouble::new(
                    TroubleKind::Setup,
                    problem,
                    "Please report this as a bug in fullsend.",
                )
            });
            found?.map(Arc::new)
        };
        cell.get_or_try_init(recognise).await.cloned()
    }
}
