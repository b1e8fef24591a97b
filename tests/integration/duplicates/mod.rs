//! Tests of the duplicate index.

use fullsend::domain::Number;
use fullsend::duplicates::Index;
use tempfile::TempDir;

const ISSUES: [(Number, &str, &str); 6] = [
    (1, "Crash in parseHTTPHeader", "It panics on an empty value."),
    (2, "Add a dark theme", "The window is too bright at night."),
    (3, "设置页面无法保存密码", "点击保存按钮之后没有反应"),
    (4, "启动时程序崩溃", "升级以后每次打开都会退出"),
    (5, "Не сохраняется пароль", ""),
    (9, "Uploads time out", "Large files never finish uploading."),
];

fn indexed(issues: &[(Number, &str, &str)]) -> (TempDir, Index) {
    let folder = tempfile::tempdir().unwrap();
    let mut index = Index::open(folder.path().join("index.db")).unwrap();
    index.upsert(issues).unwrap();
    (folder, index)
}

fn best(index: &Index, title: &str, body: &str) -> Option<Number> {
    index.similar(10_000, title, body, 1).unwrap().first().map(|(number, _)| *number)
}

#[test]
fn it_matches_stems_identifiers_and_any_script() {
    let (_folder, index) = indexed(&ISSUES);
    assert_eq!(best(&index, "parse_http_header crashed", ""), Some(1));
    assert_eq!(best(&index, "uploading is timing out", ""), Some(9));
    assert_eq!(best(&index, "密码保存不了", ""), Some(3));
    assert_eq!(best(&index, "程序一启动就崩溃了", ""), Some(4));
    assert_eq!(best(&index, "ПАРОЛЬ пропал", ""), Some(5));
    assert_eq!(best(&index, "zebra \" OR * 🦓", ""), None);
    assert_eq!(best(&index, "", ""), None);
}

#[test]
fn only_older_issues_are_offered_best_first() {
    let (_folder, index) = indexed(&ISSUES);
    let text = "Uploads time out. Add a dark theme. Crash.";
    let found = index.similar(9, text, "", 10).unwrap();
    assert_eq!(found.iter().map(|(number, _)| *number).collect::<Vec<_>>(), [2, 1]);
    assert!(1.0 >= found[0].1 && found[0].1 > found[1].1 && found[1].1 > 0.0, "{found:?}");
    assert_eq!(index.similar(9, text, "", 0).unwrap(), []);
}

#[test]
fn edits_and_removals_leave_no_trace() {
    let (_folder, mut index) = indexed(&ISSUES);
    index.upsert(&[(2, "Printing is slow", ""), (7, "Crash when uploading", "")]).unwrap();
    assert_eq!((best(&index, "dark theme", ""), best(&index, "printing", "")), (None, Some(2)));
    index.upsert(&ISSUES).unwrap();
    index.remove(7).unwrap();
    index.remove(7).unwrap();
    let answer = |index: &Index| index.similar(20, "dark uploads crash", "", 9).unwrap();
    assert_eq!(index.count().unwrap(), 6);
    assert_eq!(answer(&index), answer(&indexed(&ISSUES).1));
}

#[test]
fn a_template_does_not_outweigh_the_report() {
    let form = |words: &str| {
        format!(
            "<!-- Thank you for helping -->\n### What happened?\n{words}\n- [x] I searched the existing issues\n\
             Please describe the expected behaviour, attach complete logs, name your operating system.\n\
             Maintainers answer within several working days unless information seems missing."
        )
    };
    let bodies: Vec<_> = (1..=300)
        .map(|n| if n > 290 { form("") } else { format!("topic{n} subject{n}") })
        .collect();
    let mut issues: Vec<_> =
        (1..).zip(&bodies).map(|(number, body)| (number, "", &**body)).collect();
    issues[99] = (100, "", "The exporter loses umlauts in names of columns");
    issues[290..].iter_mut().for_each(|issue| issue.1 = "Something unrelated");
    assert_eq!(
        best(&indexed(&issues).1, "Broken umlauts", &form("My exporter drops them")),
        Some(100)
    );
}

#[test]
fn it_is_kept_on_disk_and_starts_anew_when_damaged_or_of_another_version() {
    let damages: [fn(&std::path::Path); 3] = [
        |path| std::fs::write(path, "not a database, though long enough to have a header").unwrap(),
        |path| std::fs::File::options().write(true).open(path).unwrap().set_len(6000).unwrap(),
        |path| {
            rusqlite::Connection::open(path)
                .unwrap()
                .pragma_update(None, "user_version", 99)
                .unwrap()
        },
    ];
    for damage in damages {
        let (folder, _) = indexed(&ISSUES);
        let path = folder.path().join("index.db");
        assert_eq!(Index::open(&path).unwrap().count().unwrap(), 6);
        damage(&path);
        let mut index = Index::open(&path).unwrap();
        assert_eq!(index.count().unwrap(), 0);
        index.upsert(&ISSUES).unwrap();
        assert_eq!(best(&index, "dark theme", ""), Some(2));
    }
}
