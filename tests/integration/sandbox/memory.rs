//! The limit on what a sandbox's processes use together.

use super::lab::{Flavour, Lab, PATIENCE, Sleeper, file, sh, until};

everywhere!(the_sum_is_limited, a_background_process_is_limited_between_commands);

/// Fills a buffer, and then waits for a reader that never reads.
fn hold(megabytes: u32, seconds: u32) -> String {
    format!("dd if=/dev/zero bs={megabytes}M count=1 2>/dev/null | sleep {seconds}")
}

async fn the_sum_is_limited(lab: Lab) {
    let lab = lab.with(|settings| settings.memory_mb = 200);
    let mut sandbox = lab.plain().await;
    sh(&mut sandbox, &format!("echo kept >file; {}", hold(150, 1))).await;
    let five = format!("for i in 1 2 3 4 5; do {} & done; wait", hold(150, 60));
    let run = sandbox.run(&five, PATIENCE).await.unwrap();
    assert!(
        run.exit == Some(137) && run.output.contains("200 MiB of memory (`memory_mb`)"),
        "{run:?}"
    );
    assert_eq!(sh(&mut sandbox, "cat file").await, "kept\n");
}

async fn a_background_process_is_limited_between_commands(lab: Lab) {
    let (lab, sleeper) = (lab.with(|settings| settings.memory_mb = 64), Sleeper::unique());
    let mut sandbox = lab.plain().await;
    let later = format!("sleep 1; setsid sh -c '{}'", hold(100, 60));
    sh(&mut sandbox, &format!("{} & ({later}) &", sleeper.0)).await;
    until("it runs", async || sleeper.is_running()).await;
    until("it is ended", async || !sleeper.is_running()).await;
    let output = sh(&mut sandbox, "echo next").await;
    assert!(output.contains("`memory_mb`") && output.ends_with("\nnext\n"), "{output}");
    assert_eq!(sh(&mut sandbox, "echo next").await, "next\n");
}

#[test]
fn memory_that_is_only_reserved_or_is_shared_counts_once() {
    const PROGRAM: &str = "#include <stdlib.h>\n#include <string.h>\n#include <unistd.h>
        char *volatile reserved, *volatile shared;
        int main() {
            reserved = malloc(400 << 20), shared = malloc(120 << 20);
            memset(shared, 1, 120 << 20);
            fork(), fork(), fork(), sleep(1);
            return !reserved;
        }";
    Flavour::Overlay.run(async |lab| {
        let lab = lab.with(|settings| settings.memory_mb = 250);
        let mut sandbox = lab.start_with(&[file("a.c", PROGRAM)]).await;
        sh(&mut sandbox, "cc a.c && ./a.out && cc -fsanitize=address a.c && ./a.out").await;
    });
}
