//! `fullsend completions` and `fullsend man`

use super::args::{Cli, EPILOGUE};
use super::output;
use anyhow::Result;
use clap::CommandFactory;
use clap_mangen::Man;

pub fn completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "fullsend", &mut script);
    output::print(&String::from_utf8(script)?)
}

/// One page for all commands, where the library would refer to a page for each.
pub fn page() -> Result<()> {
    let mut cli = Cli::command().disable_help_subcommand(true);
    let (man, mut page) = (Man::new(cli.clone()), Vec::new());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_options_section(&mut page)?;
    page.extend(b".SH COMMANDS\n");
    cli.build();
    let commands = cli.get_subcommands().flat_map(|command| match command.has_subcommands() {
        true => command.get_subcommands().collect(),
        false => vec![command],
    });
    for command in commands {
        let template = "{about}\n\n{usage}\n\n{all-args}";
        let help = command.clone().help_template(template).render_help().to_string();
        let lines =
            help.lines().filter(|line| !line.contains("--config") && !line.contains("--help"));
        let help: String = lines.map(|line| format!("\\&{}\n", line.replace('-', "\\-"))).collect();
        let help = help.strip_suffix("\\&Options:\n").unwrap_or(&help);
        let name = command.get_bin_name().unwrap_or_default().trim_start_matches("fullsend ");
        page.extend(format!(".SS {name}\n.nf\n{help}.fi\n").bytes());
    }
    page.extend(format!(".SH NOTES\n{}\n", EPILOGUE.replace('\n', "\n.PP\n")).bytes());
    output::print(&String::from_utf8(page)?)
}
