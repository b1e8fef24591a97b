//! Splits a shell command into the simple commands that it runs one after the other.

const CONTROL: [&str; 9] = ["if", "for", "while", "until", "case", "exit", "trap", "{", "!"];

/// The words of each command. `None` if there is more to it than `&&`, `;` and new lines.
pub(super) fn split(script: &str) -> Option<Vec<Vec<String>>> {
    let (mut steps, mut words, mut word) = (Vec::new(), Vec::new(), String::new());
    let mut rest = script.chars().chain(['\n']).peekable();
    while let Some(character) = rest.next() {
        match character {
            '\\' => word.extend(rest.next().filter(|next| *next != '\n')),
            '\'' | '"' => loop {
                match rest.next()? {
                    '\\' if character == '"' => word.push(rest.next()?),
                    next if next == character => break,
                    next => word.push(next),
                }
            },
            '$' if rest.peek() == Some(&'(') => {
                word.push('$');
                rest.find(|next| *next == ')')?;
            }
            '#' if word.is_empty() => while rest.next_if(|next| *next != '\n').is_some() {},
            '&' if word.ends_with('>') => word.push('&'),
            '&' if rest.next_if_eq(&'&').is_none() => return None,
            '|' | '(' | ')' | '`' | '<' => return None,
            ' ' | '\t' | '&' | ';' | '\n' => {
                words.extend(Some(std::mem::take(&mut word)).filter(|word| !word.is_empty()));
                if !matches!(character, ' ' | '\t') && !words.is_empty() {
                    steps.push(std::mem::take(&mut words));
                }
            }
            _ => word.push(character),
        }
    }
    let is_plain = |step: &Vec<String>| !CONTROL.contains(&step[0].as_str());
    (words.is_empty() && word.is_empty() && steps.iter().all(is_plain)).then_some(steps)
}
