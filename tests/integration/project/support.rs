//! Recognising a repository that exists only as a commit.

use fullsend::domain::Sha;
use fullsend::project::{Part, Project};
use git2::build::TreeUpdateBuilder;
use git2::{FileMode, Repository, Signature};

pub const PACKAGE: &str = r#"{"scripts": {"test": "node --test"}}"#;

pub fn recognise(files: &[(&str, &str)]) -> Project {
    let folder = tempfile::tempdir().unwrap();
    let repository = Repository::init_bare(folder.path()).unwrap();
    let mut update = TreeUpdateBuilder::new();
    for (path, text) in files {
        update.upsert(*path, repository.blob(text.as_bytes()).unwrap(), FileMode::Blob).unwrap();
    }
    let tree = |id| repository.find_tree(id).unwrap();
    let empty = tree(repository.treebuilder(None).unwrap().write().unwrap());
    let tree = tree(update.create_updated(&repository, &empty).unwrap());
    let author = Signature::now("Someone", "someone@example.org").unwrap();
    let commit = repository.commit(None, &author, &author, "Work", &tree, &[]).unwrap();
    Project::recognise(folder.path(), &Sha(commit.to_string())).unwrap()
}

pub fn names(files: &[(&str, &str)]) -> Vec<String> {
    recognise(files).parts.into_iter().map(|part| part.name).collect()
}

#[track_caller]
pub fn only_part(files: &[(&str, &str)]) -> Part {
    let [part] = recognise(files).parts.try_into().unwrap();
    part
}

#[track_caller]
pub fn assert_has(command: &Option<String>, wanted: &str) {
    assert!(command.as_ref().is_some_and(|it| it.contains(wanted)), "{wanted:?}: {command:?}");
}

#[track_caller]
pub fn assert_lacks(command: &Option<String>, unwanted: &str) {
    assert!(command.as_ref().is_some_and(|it| !it.contains(unwanted)), "{unwanted:?}: {command:?}");
}
