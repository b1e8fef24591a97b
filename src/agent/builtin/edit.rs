//! Exact replacement in a file, which leaves every other byte as it was.

/// The new content and the line of the change, or what the model should do instead.
pub fn replace(file: &[u8], old: &str, new: &str) -> Result<(Vec<u8>, usize), String> {
    if old == new {
        return Err("`old` and `new` are the same.".into());
    }
    // A model sees no carriage returns, and writes none.
    let first_end = file.iter().position(|byte| *byte == b'\n');
    let has_crlf = first_end.is_some_and(|end| file[..end].ends_with(b"\r"));
    let to_crlf = |text: &str| text.replace("\r\n", "\n").replace('\n', "\r\n");
    let (old, new) = match has_crlf && !places(file, &to_crlf(old)).is_empty() {
        true => (to_crlf(old), to_crlf(new)),
        false => (old.to_owned(), new.to_owned()),
    };
    let line_at = |place: usize| file[..place].iter().filter(|byte| **byte == b'\n').count() + 1;
    match places(file, &old)[..] {
        [at] => Ok(([&file[..at], new.as_bytes(), &file[at + old.len()..]].concat(), line_at(at))),
        [first, second, ..] => Err(format!(
            "`old` occurs more than once, first at lines {} and {}. Include more of the lines around it.",
            line_at(first),
            line_at(second)
        )),
        [] => Err(format!("`old` is not in the file. {}", nearest(file, &old))),
    }
}

/// The first two, which is enough to tell one from many.
fn places(file: &[u8], text: &str) -> Vec<usize> {
    let windows = file.windows(text.len().max(1)).enumerate();
    windows.filter(|(_, it)| *it == text.as_bytes()).map(|(at, _)| at).take(2).collect()
}

/// Most misses are in white space, so the file's own text at the likely place mends them.
fn nearest(file: &[u8], old: &str) -> String {
    let file = String::from_utf8_lossy(file);
    let lines: Vec<_> = file.lines().collect();
    let longest = old.lines().map(str::trim).enumerate().max_by_key(|(_, line)| line.len());
    let found = longest.filter(|(_, line)| !line.is_empty()).and_then(|(offset, wanted)| {
        Some(lines.iter().position(|line| line.contains(wanted))?.saturating_sub(offset))
    });
    let Some(start) = found else { return "Read it again, and copy the text exactly.".into() };
    let shown: Vec<_> = lines.into_iter().skip(start).take(old.lines().count().min(30)).collect();
    format!("From line {} it reads:\n{}", start + 1, shown.join("\n"))
}
