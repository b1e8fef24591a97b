//! Transcripts on disk.

use fullsend::agent::{Transcript, read_transcript};
use fullsend::domain::Step;
use std::io::Write;

#[test]
fn a_transcript_is_read_in_pages_past_a_torn_line_and_holds_no_secret() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("runs/run.jsonl");
    let token = format!("ghp_{}", "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6");
    Transcript::open(&path).unwrap().note(format!("first {token}"));
    std::fs::File::options().append(true).open(&path).unwrap().write_all(b"{\"at\":").unwrap();
    let (first, offset) = read_transcript(&path, 0, 1).unwrap();
    assert_eq!(first.len(), 1);
    assert_eq!(read_transcript(&path, offset, 1000).unwrap(), (Vec::new(), offset));

    Transcript::open(&path).unwrap().note("second");
    let (rest, end) = read_transcript(&path, offset, 1000).unwrap();
    assert_eq!(
        rest.into_iter().map(|it| it.step).collect::<Vec<_>>(),
        [Step::Note { text: "second".into() }]
    );
    let text = std::fs::read_to_string(&path).unwrap();
    assert!(end == text.len() as u64 && !text.contains(&token));
}
